//! Keeps a source's names clear of Metal's. SPIRV-Cross knows only some of them.

use std::sync::LazyLock;

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Module, Operand};
use rspirv::spirv::StorageClass;

use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv};

/// Keywords of C++ and Metal, and Metal's types and enumerations.
const WORDS: &str = "
    acceleration_structure access address alignas alignof and and_eq array array_ref asm atomic auto
    bias bitand bitor bool border_color break case catch class coherent compare_func compl component
    const const_cast constant consteval constexpr continue coord decltype default delete device do
    double dynamic_cast else enum explicit export extern false filter for fragment friend goto if
    imageblock inline interpolant interpolation intersection_query intersector kernel level
    lod_clamp mag_filter matrix max_anisotropy mem_flags mesh metal min_filter min_lod_clamp
    mip_filter mutable namespace new noexcept not not_eq nullptr object object_data operator or or_eq
    private protected ptrdiff_t public quad_vote ray ray_data raytracing register reinterpret_cast
    return sampler signed simd simd_vote size_t sizeof static static_assert static_cast struct switch
    template this thread thread_local threadgroup threadgroup_imageblock throw true try typedef
    typeid typename union uniform unsigned using vec vertex virtual visible void volatile while xor
    xor_eq";

/// The library's functions that generated code calls, which a variable would hide.
const FUNCTIONS: &str = "
    abs acos acosh all any as_type asin asinh atan atan2 atanh ceil clamp clz copysign cos cosh cospi
    cross ctz determinant dfdx dfdy discard_fragment distance dot exp exp2 extract_bits fabs
    faceforward fast floor fma fmax fmin fmod fract frexp fwidth insert_bits isinf isnan ldexp length
    log log2 max max3 median3 min min3 mix modf mulhi normalize popcount pow powr precise reflect
    refract reverse_bits rint round rsqrt saturate select sign sin sinh smoothstep sqrt step tan tanh
    transpose trunc addsat subsat inverse mod numeric_limits reduce_add is_function_constant_defined
    absdiff hadd rhadd
    main0 main0_in main0_out declval enable_if enable_if_t is_integral is_null_texture isnormal";

/// Each is a type, also with sizes after it or `packed_` before it.
const NUMBERS: &str = "bfloat bool char float half int long short uchar uint ulong ushort";

/// The starts of families of names.
const PREFIXES: &str = "
    atomic_ depth2d depthcube gradient2d gradient3d gradientcube memory_order pack_ quad_ simd_
    texture1d texture2d texture3d texture_buffer texturecube threadgroup_ unpack_
    get_num_samples get_sample_position spv";

/// The library's macros, and the starts of families of them.
const MACROS: &str = "
    CHAR_ FLT_ HALF_ HUGE_VAL INFINITY INT_M LONG_M MAXFLOAT MAXHALF METAL_ M_1_PI M_2_ M_E_ M_LN M_LOG
    M_PI M_SQRT NAN SHRT_M UINT_M ULONG_M USHRT_M";

/// SPIRV-Cross makes a resource's name into those of its sampler and its size with these.
const SUFFIXES: [&str; 2] = ["Smplr", "BufferSize"];

static SETS: LazyLock<[HashSet<&str>; 3]> = LazyLock::new(|| {
    [WORDS, NUMBERS, FUNCTIONS].map(|list| list.split_ascii_whitespace().collect())
});

static STARTS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    [PREFIXES, MACROS].into_iter().flat_map(str::split_ascii_whitespace).collect()
});

fn is_reserved(name: &str, is_member: bool) -> bool {
    let stem = name.strip_prefix("packed_").unwrap_or(name);
    let stem = stem.strip_suffix("_t").unwrap_or(stem);
    let number = stem.trim_end_matches(|last: char| last.is_ascii_digit() || last == 'x');
    let [words, numbers, functions] = &*SETS;
    // SPIRV-Cross keeps these for members with no name, and a varying becomes a member.
    let is_numbered =
        name.strip_prefix("_m").is_some_and(|it| it.bytes().all(|it| it.is_ascii_digit()));
    words.contains(name)
        || is_numbered
        || numbers.contains(number)
        || !is_member && functions.contains(name)
        || !is_member && SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || STARTS.iter().any(|start| name.starts_with(start))
}

pub fn make_safe(spirv: &mut Spirv) {
    let entry = spirv.entry_function();
    let functions = spirv.functions.iter().flat_map(HasId::id).filter(|&id| Ok(id) != entry);
    let functions = Vec::from_iter(functions);
    let shadowed = shadowed_varyings(spirv);
    spirv.edit(|module| rename(module, &functions, &shadowed));
}

/// The element 0 of a varying `a` becomes `a_0`, and the code then reads it for a varying of that name.
fn shadowed_varyings(spirv: &Spirv) -> Vec<Id> {
    let varyings =
        || spirv.interface_in(StorageClass::Input).chain(spirv.interface_in(StorageClass::Output));
    let has_parts = |&id: &Id| {
        !matches!(spirv.shape(spirv.content_type(id)), Shape::Scalar(_) | Shape::Vector { .. })
    };
    let wholes = HashSet::<&str>::from_iter(varyings().filter(has_parts).map(|id| spirv.name(id)));
    let is_like_a_part =
        |name: &str| name.match_indices('_').any(|(at, _)| at > 0 && wholes.contains(&name[..at]));
    varyings().filter(|&id| is_like_a_part(spirv.name(id))).collect()
}

fn rename(module: &mut Module, functions: &[Id], shadowed: &[Id]) {
    let mut overloads = HashMap::<String, u32>::new();
    let names = module.debug_names.iter_mut().map(|inst| {
        // Any function of the library could be a better match than the source's own.
        let is_function = inst.id_at(0).is_in(functions);
        (
            inst.operands.len() == 3,
            is_function,
            inst.id_at(0).is_in(shadowed),
            inst.operands.last_mut(),
        )
    });
    let entries =
        module.entry_points.iter_mut().map(|inst| (false, false, false, inst.operands.get_mut(2)));
    for (is_member, is_function, is_shadowed, name) in names.chain(entries) {
        let Some(Operand::LiteralString(name)) = name else { continue };
        // glslang follows a function's name with its parameters' types.
        name.truncate(name.find('(').unwrap_or(name.len()));
        if is_function || is_shadowed || is_reserved(name, is_member) {
            name.push('_');
        }
        // Two overloads can have the same parameters once they are Metal's.
        if is_function {
            let earlier = *overloads.entry(name.clone()).and_modify(|it| *it += 1).or_default();
            name.extend((earlier > 0).then(|| format!("overload{earlier}")));
        }
    }
}
