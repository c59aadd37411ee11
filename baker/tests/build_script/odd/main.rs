#![forbid(unsafe_code)]
#![deny(warnings)]

use std::mem::offset_of;

use bake_cache::{Key, Target, bytemuck};

bake_cache::include_shaders!(mod shaders);

use shaders::{blocks, n1_x_error as odd, packed, self_};

fn main() {
    let key = blocks::Main { type_: true, quality: blocks::Quality::High, ..Default::default() };
    assert_eq!(key.variant(), [("type", "1"), ("QUALITY", "HIGH"), ("class", "-1"), ("ON", "1")]);
    let library = shaders::open().unwrap();
    let shader = library.get(blocks::Main { class: blocks::Class::N0_5, ..key }, Target::Spirv).unwrap();
    assert_eq!(shader.reflection().push_constants.as_ref().unwrap().block.size, 16);
    assert_eq!(odd::Main::NAME, "1 \"é\" \\ */ ??/ {x} #error");
    assert_eq!(odd::Main { text: odd::Text::AB }.variant(), [("TEXT", "\"a b\"")]);
    library.get(odd::Main { text: odd::Text::Self_ }, Target::Spirv).unwrap();
    library.get(packed::Default, Target::Spirv).unwrap();
    assert_eq!([shaders::a_b_ab628b::Main::NAME, shaders::a_b_06bf65::Main::NAME], ["a-b", "a_b"]);

    assert_eq!([self_::CAMERA, self_::LIGHTS, self_::SPARE], [3, 5, 7]);

    let camera = blocks::Camera { fn_: 1.0, turn: [[0.0; 4]; 3], weights: [[0.0; 4]; 2], ..Default::default() };
    assert_eq!(bytemuck::bytes_of(&camera)[..4], 1_f32.to_ne_bytes());
    assert_eq!([offset_of!(blocks::Camera, sun), offset_of!(blocks::Camera, near)], [96, 128]);
    assert_eq!((offset_of!(blocks::Camera, rows), camera.rows.len(), size_of_val(&camera)), (144, 3, 200));
    assert_eq!((blocks::LIGHTS_ITEMS_OFFSET, size_of::<blocks::LightsItem>(), size_of::<blocks::Light>()), (16, 32, 24));
    assert_eq!([offset_of!(blocks::PushMain, first), offset_of!(blocks::PushMainType1, second)], [8, 12]);

    use packed::Tight;
    assert_eq!([offset_of!(Tight, m_last), offset_of!(Tight, z), offset_of!(Tight, pairs_last)], [48, 60, 96]);
    assert_eq!([offset_of!(Tight, after), offset_of!(Tight, inner), offset_of!(Tight, last)], [104, 112, 132]);
    assert_eq!([size_of::<packed::Wide>(), size_of::<packed::ResultsItem>()], [12, 12]);
    println!("all is as stated");
}
