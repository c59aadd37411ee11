//! Makes zstd's frames. They have no sizes or dictionary ids, because a blob's header has both.

use std::io;

use zstd::zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end};
use zstd::zstd_safe::{self, CCtx, CDict, CParameter, InBuffer, OutBuffer, ResetDirective};

pub const LEVEL: i32 = 19;

/// What a frame may repeat parts of.
#[derive(Clone, Copy)]
pub enum Earlier<'a> {
    Bytes(&'a [u8]),
    Prepared(&'a CDict<'static>),
}

pub struct Encoder<'a>(CCtx<'a>);

impl<'a> Encoder<'a> {
    pub fn new() -> Self {
        Self(CCtx::create())
    }

    pub fn frame(&mut self, form: &[u8], earlier: Earlier<'a>, level: i32) -> io::Result<Vec<u8>> {
        let mut frame = Vec::with_capacity(zstd_safe::compress_bound(form.len()));
        let written = self.write(&mut frame, form, earlier, level);
        written.map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))?;
        frame.shrink_to_fit();
        Ok(frame)
    }

    fn write(
        &mut self,
        frame: &mut Vec<u8>,
        form: &[u8],
        earlier: Earlier<'a>,
        level: i32,
    ) -> zstd_safe::SafeResult {
        let Self(context) = self;
        context.reset(ResetDirective::SessionAndParameters)?;
        context.set_parameter(CParameter::CompressionLevel(level))?;
        context.set_parameter(CParameter::DictIdFlag(false))?;
        context.set_parameter(CParameter::ContentSizeFlag(false))?;
        match earlier {
            Earlier::Bytes(bytes) => context.ref_prefix(bytes)?,
            Earlier::Prepared(dictionary) => context.ref_cdict(dictionary)?,
        };
        // Told of a form over 8 KiB, zstd copies a prepared dictionary's tables, which takes far longer
        // than compressing. So it is not told.
        if matches!(earlier, Earlier::Bytes(_)) || form.len() <= 8 << 10 {
            return context.compress2(frame, form);
        }
        let (input, output) = (&mut InBuffer::around(form), &mut OutBuffer::around(frame));
        context.compress_stream2(output, input, ZSTD_e_continue)?;
        while context.compress_stream2(output, input, ZSTD_e_end)? > 0 {}
        Ok(output.pos())
    }
}
