//! Whatever the graph, boxes never overlap and every edge has a wire that keeps clear of them.

use std::collections::BTreeSet;

use dagdeck::tui::layout::{Place, lay_out};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn overlap(a: Place, b: Place) -> bool {
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height
}

fn between((x1, y1): (i32, i32), (x2, y2): (i32, i32)) -> Place {
    Place { x: x1.min(x2), y: y1.min(y2), width: (x1 - x2).abs() + 1, height: (y1 - y2).abs() + 1 }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn boxes_keep_apart_and_wires_join_them(
        sizes in prop::collection::vec((8..30, 3..8), 1..20),
        pairs in prop::collection::vec((0..20usize, 0..20usize), 0..40),
    ) {
        let edges: BTreeSet<(usize, usize)> = pairs.into_iter().filter(|&(a, b)| a < b && b < sizes.len()).collect();
        let layout = lay_out(&sizes, &edges.iter().copied().collect::<Vec<_>>(), 80);
        for (index, &place) in layout.boxes.iter().enumerate() {
            prop_assert!(place.x >= 0 && place.y >= 0);
            prop_assert!(place.x + place.width <= layout.width && place.y + place.height <= layout.height);
            prop_assert!(layout.boxes[..index].iter().all(|&other| !overlap(place, other)));
        }
        for wire in &layout.wires {
            // A wire starts on its box's border.
            let [(x, y), a, b, end] = wire.corners;
            for stretch in [between((x + 1, y), a), between(a, b), between(b, end)] {
                prop_assert!(layout.boxes.iter().all(|&place| !overlap(place, stretch)), "{wire:?}");
            }
        }
        let arriving = layout.wires.iter().filter(|wire| wire.arrives);
        prop_assert_eq!(arriving.clone().map(|wire| (wire.source, wire.targets[0])).collect::<BTreeSet<_>>(), edges);
        for wire in arriving {
            let target = layout.boxes[wire.targets[0]];
            prop_assert_eq!(wire.corners[3], (target.x - 1, target.y + 1));
        }
    }
}
