// Calls getppid once, through a chain of functions with awkward names.
use std::ops::Index;

static mut SINK: u32 = 0;

// A store after each call keeps its frame on the stack.
fn keep(value: u32) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), value) }
}

mod part {
    pub trait Visit {
        fn visit(&self);
    }

    impl Visit for [*const u8; 2] {
        #[inline(never)]
        fn visit(&self) {
            super::keep(std::os::unix::process::parent_id());
        }
    }
}

mod cold {
    pub struct Cart<T>(pub T);

    impl<T> Cart<T> {
        #[inline(never)]
        pub fn add(&self) {
            super::part::Visit::visit(&[std::ptr::null::<u8>(); 2]);
            super::keep(1);
        }
    }
}

impl Index<u8> for cold::Cart<u8> {
    type Output = u8;

    #[inline(never)]
    fn index(&self, _: u8) -> &u8 {
        self.add();
        keep(2);
        &self.0
    }
}

#[inline(never)]
fn apply<T>(closure: &dyn Fn()) {
    closure();
    keep(3);
}

fn main() {
    apply::<for<'a> extern "C" fn(&'a u8) -> &'a u8>(&|| keep(cold::Cart(1)[0].into()));
    keep(4);
}
