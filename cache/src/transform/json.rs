//! A reflection's JSON, with one byte for each of its common keys. Any other text stays as it is, so
//! the reflection can gain fields.
//!
//! ```text
//! form = (ascii | word)*     a word is 128 plus its place in WORDS
//! ```

use super::room;

const FIRST_WORD: u8 = 128;
const PADDED: usize = 32;

/// Sorted.
#[rustfmt::skip]
const WORDS: [&str; 128] = [
    r#","access":"read""#, r#","access":"read_write""#, r#","arrayed":false"#, r#","arrayed":true"#,
    r#","binding":"#, r#","binding":0"#, r#","bits":"#, r#","bits":0"#, r#","blend_index":0"#,
    r#","builtin":""#, r#","builtin":"Position""#, r#","class":"b""#, r#","class":"buffer""#,
    r#","class":"s""#, r#","class":"sampler""#, r#","class":"t""#, r#","class":"texture""#,
    r#","class":"u""#, r#","columns":"#, r#","compiler":""#, r#","component":0"#,
    r#","count":"one""#, r#","element":"#, r#","entry_point":""#, r#","entry_point":"main""#,
    r#","features":"#, r#","format":""#, r#","frozen":false"#, r#","frozen":true"#, r#","id":"#,
    r#","id":0"#, r#","index":"#, r#","index":0"#, r#","inputs":"#, r#","kind":""#,
    r#","kind":"combined_sampler""#, r#","kind":"sampler""#, r#","kind":"storage_buffer""#,
    r#","kind":"texture""#, r#","kind":"uniform_buffer""#, r#","language":"glsl""#,
    r#","language":"hlsl""#, r#","length":"#, r#","location":"#, r#","location":0"#,
    r#","members":"#, r#","multisampled":false"#, r#","multisampled":true"#, r#","name":""#,
    r#","offset":"#, r#","offset":0"#, r#","place":"#, r#","reason":""#, r#","register":"#,
    r#","row_major":false"#, r#","row_major":true"#, r#","rows":"#, r#","scalar":""#,
    r#","scalar":"f32""#, r#","scalar":"i32""#, r#","scalar":"u32""#, r#","semantic":""#,
    r#","set":"#, r#","set":0"#, r#","size":"#, r#","size":0"#, r#","space":"#, r#","space":0"#,
    r#","stage":"compute""#, r#","stage":"fragment""#, r#","stage":"vertex""#, r#","stride":"#,
    r#","target":"dxil""#, r#","target":"msl""#, r#","target":"spirv""#, r#","type":"#,
    r#","workgroup_size":"#, r#","written_by":"#, r#"[],"host":"#, r#"[],"outputs":"#,
    r#"[],"push_constants":"#, r#"[],"resources":"#, r#"[{"name":""#, r#"],"inputs":"#,
    r#"{"class":"b""#, r#"{"class":"s""#, r#"{"class":"t""#, r#"{"class":"u""#, r#"{"dimension":""#,
    r#"{"dimension":"2d""#, r#"{"dimension":"buffer""#, r#"{"kind":""#, r#"{"kind":"array""#,
    r#"{"kind":"descriptor""#, r#"{"kind":"matrix""#, r#"{"kind":"register""#,
    r#"{"kind":"scalar""#, r#"{"kind":"struct""#, r#"{"kind":"vector""#, r#"{"name":""#,
    r#"{"version":"#, r#"{"version":""#, r#"{"writer":"bake""#, r#"{"writer":"dxc""#,
    r#"},"block":"#, r#"},"entry_point":"main""#, r#"},"image":"#, r#"},"length":"#,
    r#"},"place":"#, r#"},"sampler_place":"#, r#"},"unordered_access":true"#, r#"},{"name":""#,
    r#"}],"host":"#, r#"}},{"name":""#, r#"}}],"constants":"#, r#"}}],"host":"#,
    r#"}}],"outputs":"#, r#"}}],"push_constants":"#, r#"}}],"resources":"#, r#"}}]},"length":"#,
    r#"}}]},"view":"#, r#"}}]}},"host":"#, r#"}}]}},{"name":""#, r#"}}]}}],"host":"#,
    r#"}}]}}],"push_constants":"#, r#"}}]}}]},"view":"#, r#"}}]}}]}},{"name":""#,
    r#"}}]}}]}}],"host":"#,
];

/// Each token's text, padded so that all are copied alike. The last byte is its length.
static TEXTS: [[u8; PADDED]; 256] = {
    let (mut texts, mut token) = ([[0; PADDED]; 256], 0_usize);
    while token < 256 {
        let text = match token.checked_sub(FIRST_WORD as usize) {
            Some(word) => WORDS[word].as_bytes(),
            None => &[token as u8],
        };
        texts[token].split_at_mut(text.len()).0.copy_from_slice(text);
        texts[token][PADDED - 1] = text.len() as u8;
        token += 1;
    }
    texts
};

#[cfg(feature = "write")]
pub fn apply(mut json: &[u8]) -> Option<Vec<u8>> {
    /// How many words are tried at one point. Missing a word costs only size.
    const NEAR: usize = 12;
    let mut form = Vec::new();
    while let Some(&byte) = json.first() {
        // The longest word that fits sorts shortly before the text.
        let before = match byte {
            b',' | b'{' | b'}' | b'[' | b']' | b'"' => {
                WORDS.partition_point(|it| it.as_bytes() <= json)
            }
            FIRST_WORD.. => return None,
            _ => 0,
        };
        let mut near = WORDS[..before].iter().enumerate().rev().take(NEAR);
        let word = near.find(|(_, word)| json.starts_with(word.as_bytes()));
        let (token, length) =
            word.map_or((byte, 1), |(at, word)| (FIRST_WORD + at as u8, word.len()));
        form.push(token);
        json = &json[length..];
    }
    Some(form)
}

pub fn restore(form: &[u8], size: usize) -> Option<Vec<u8>> {
    let (mut json, mut end) = (room(form, size)?, 0);
    for &token in form {
        let text = &TEXTS[usize::from(token)];
        json.get_mut(end..end + PADDED)?.copy_from_slice(text);
        end += usize::from(text[PADDED - 1]);
    }
    json.truncate(end);
    Some(json)
}
