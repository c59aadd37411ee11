//! A library that stands in for DXC, and does what the project's file `misbehaviour` says.

use std::time::Duration;
use std::{env, fs, process, thread};

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "system" fn DxcCreateInstance() -> i32 {
    match &*fs::read_to_string("misbehaviour").unwrap() {
        "abort" => {
            println!("{}", env::var("LAST_WORDS").unwrap());
            process::abort();
        }
        "eat memory" => (0..400).for_each(|_| {
            thread::sleep(Duration::from_millis(1));
            std::hint::black_box(vec![1u8; 1 << 20].leak());
        }),
        "hold a lock" => {
            Box::leak(Box::new(fs::File::create("held").unwrap())).lock().unwrap();
            fs::write("hung", "").unwrap();
        }
        other => assert_eq!(other, "hang"),
    }
    loop {
        thread::park();
    }
}
