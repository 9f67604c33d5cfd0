//! Dependency order, and the path of each cycle that prevents one.

/// Further cycles are mostly the same mistake seen again.
const MAX_CYCLES: usize = 10;

pub struct Order {
    /// Every index, each after those that it needs (cycles aside).
    pub sorted: Vec<usize>,
    /// Each starts and ends with the same index, and each index in it needs the next.
    pub cycles: Vec<Vec<usize>>,
}

/// `needs[i]` are the indices that go before `i`.
pub fn order(needs: &[Vec<usize>]) -> Order {
    #[derive(Clone, Copy)]
    enum Visit {
        New,
        OnPathAt(usize),
        Done,
    }
    let mut visits = vec![Visit::New; needs.len()];
    let mut order = Order { sorted: Vec::with_capacity(needs.len()), cycles: Vec::new() };
    let mut path = Vec::new();
    for start in 0..needs.len() {
        if let Visit::New = visits[start] {
            visits[start] = Visit::OnPathAt(0);
            path.push((start, needs[start].iter()));
        }
        while let Some((index, rest)) = path.last_mut() {
            let Some(&next) = rest.next() else {
                visits[*index] = Visit::Done;
                order.sorted.push(*index);
                path.pop();
                continue;
            };
            match visits[next] {
                Visit::New => {
                    visits[next] = Visit::OnPathAt(path.len());
                    path.push((next, needs[next].iter()));
                }
                Visit::OnPathAt(depth) if order.cycles.len() < MAX_CYCLES => {
                    order.cycles.push(path[depth..].iter().map(|(index, _)| *index).chain([next]).collect());
                }
                _ => {}
            }
        }
    }
    order
}

/// `a -> b -> a`.
pub fn spell<'a>(cycle: &[usize], name: impl Fn(usize) -> &'a str) -> String {
    cycle.iter().map(|&index| name(index)).collect::<Vec<_>>().join(" -> ")
}
