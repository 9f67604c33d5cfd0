//! The memory that QuickJS gets. Its own limit only throws, and JavaScript could catch that and go on.

use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};

use super::limits::{Budget, MAX_MEMORY};

/// Past the limit, this much more lets the script run on to its next check and stop there with a stack.
const ROOM_TO_STOP: usize = 32 << 20;

pub struct Heap {
    budget: Rc<Budget>,
    used: usize,
}

impl Heap {
    pub fn new(budget: Rc<Budget>) -> Self {
        Self { budget, used: 0 }
    }

    /// Counts the block that `allocate` gives, of about `size` bytes, in place of one of `freed` bytes.
    fn grant(&mut self, size: usize, freed: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let wanted = (self.used - freed).saturating_add(size);
        if wanted > MAX_MEMORY {
            self.budget.out_of_memory();
        }
        let block = if wanted > MAX_MEMORY + ROOM_TO_STOP { null_mut() } else { allocate() };
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just given this block.
            self.used = self.used - freed + unsafe { RustAllocator::usable_size(block) };
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it, and a refusal is a null pointer.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grant(size, 0, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grant(count.saturating_mul(size), 0, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.used -= Self::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        unsafe { self.grant(size, Self::usable_size(block), || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
