//! A bound on a script's memory. QuickJS's own raises an error that a script can catch.

use rquickjs::allocator::{Allocator, RustAllocator};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Metered {
    left: usize,
    exceeded: Arc<AtomicBool>,
}

impl Metered {
    pub fn new(bytes: usize, exceeded: Arc<AtomicBool>) -> Self {
        Self { left: bytes, exceeded }
    }

    /// Allocates `size` bytes in place of `freed`, if there is room.
    fn charge(&mut self, size: usize, freed: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        if size.saturating_sub(freed) > self.left {
            self.exceeded.store(true, Ordering::Relaxed);
            return null_mut();
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just returned this block.
            let taken = unsafe { RustAllocator::usable_size(block) };
            self.left = self.left.saturating_add(freed).saturating_sub(taken);
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it; only null is added.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.charge(size, 0, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.charge(count.saturating_mul(size), 0, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of ours.
        unsafe {
            self.left = self.left.saturating_add(RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of ours.
        unsafe {
            let freed = RustAllocator::usable_size(block);
            self.charge(size, freed, || RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of ours.
        unsafe { RustAllocator::usable_size(block) }
    }
}
