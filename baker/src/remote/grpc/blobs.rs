//! The content-addressed store: small blobs in batches, and large ones as streams.

use std::collections::HashMap;

use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};
use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::{Code, Status};

use super::api::content_addressable_storage_client::ContentAddressableStorageClient as Client;
use super::calls::checked;
use super::connection::Connection;
use super::{AT_ONCE, Server, api, digest_of};
use crate::remote::blob::{Blob, Digest};
use crate::remote::site::{Fault, Result};

/// gRPC's usual limit on a message is 4 MiB, whatever a server says of batches.
const MOST_IN_MESSAGE: u64 = (4 << 20) - (16 << 10);
/// What a blob's digest and status add to a message, at most.
const OVERHEAD: u64 = 128;
const STREAM_CHUNK: usize = 1 << 20;

/// Splits `items` into batches that fit `limit`. One that does not fit alone has a batch to itself.
fn batches<T>(items: &[T], limit: u64, size: impl Fn(&T) -> u64) -> Vec<(&[T], u64)> {
    let (mut all, mut start, mut total) = (Vec::new(), 0, 0);
    for (at, item) in items.iter().enumerate() {
        if at > start && total + size(item) + OVERHEAD > limit {
            all.push((&items[start..at], total));
            (start, total) = (at, 0);
        }
        total += size(item) + OVERHEAD;
    }
    all.extend((start < items.len()).then(|| (&items[start..], total)));
    all
}

impl Server {
    pub async fn read_blobs(&self, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        let limit = self.batch_limit().await?;
        let read = async |(batch, size): (&[Digest], u64)| match batch {
            [large] if size > limit => {
                Ok(vec![self.call(size, async || self.read_stream(*large).await).await?])
            }
            _ => self.call(size, async || self.read_batch(batch).await).await,
        };
        let batches = stream::iter(batches(digests, limit, |digest| digest.size));
        batches.map(&read).buffered(AT_ONCE).try_concat().await
    }

    pub async fn write_blobs(&self, blobs: &[Blob]) -> Result<()> {
        let limit = self.batch_limit().await?;
        let cache = self.capabilities().await?.cache_capabilities.as_ref();
        if let Some(most) = cache.map(|it| it.max_cas_blob_size_bytes).filter(|&most| most > 0)
            && let Some(large) = blobs.iter().find(|blob| blob.digest.size > most as u64)
        {
            let size = large.digest.size;
            let fault = format!("takes blobs of up to {most} bytes, and bake has one of {size}");
            return Err(Fault::Unusable(fault));
        }
        let write = async |(batch, size): (&[Blob], u64)| match batch {
            [large] if size > limit => {
                self.call(size, async || self.write_stream(large).await).await
            }
            _ => self.call(size, async || self.write_batch(batch).await).await,
        };
        let batches = stream::iter(batches(blobs, limit, |blob| blob.digest.size));
        batches.map(&write).buffer_unordered(AT_ONCE).try_collect().await
    }

    pub async fn missing_blobs(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        let mut missing = Vec::new();
        for (batch, size) in batches(digests, MOST_IN_MESSAGE, |_| 0) {
            let request = api::FindMissingBlobsRequest {
                instance_name: self.instance.clone(),
                blob_digests: batch.iter().map(|&digest| digest.into()).collect(),
                ..Default::default()
            };
            let ask = async || self.store().find_missing_blobs(request.clone()).await;
            let reply = self.call(size, ask).await?;
            missing.extend(reply.get_ref().missing_blob_digests.iter().filter_map(digest_of));
        }
        Ok(missing)
    }

    /// A stated limit of 0 means that the server has none of its own.
    async fn batch_limit(&self) -> Result<u64> {
        let cache = self.capabilities().await?.cache_capabilities.as_ref();
        let stated = cache.map(|it| it.max_batch_total_size_bytes).filter(|&limit| limit > 0);
        Ok(stated.map_or(MOST_IN_MESSAGE, |limit| MOST_IN_MESSAGE.min(limit as u64)))
    }

    fn store(&self) -> Client<Connection> {
        Client::new(self.connection.clone())
    }

    fn resource(&self, middle: &str, digest: Digest) -> String {
        let name =
            format!("{}/{middle}blobs/{}/{}", self.instance, hex::encode(digest.hash), digest.size);
        name.trim_start_matches('/').into()
    }

    async fn read_batch(&self, digests: &[Digest]) -> tonic::Result<Vec<Option<Vec<u8>>>> {
        let request = api::BatchReadBlobsRequest {
            instance_name: self.instance.clone(),
            digests: digests.iter().map(|&digest| digest.into()).collect(),
            ..Default::default()
        };
        let mut found = HashMap::new();
        for reply in self.store().batch_read_blobs(request).await?.into_inner().responses {
            let data = match checked(reply.status) {
                Ok(()) => reply.data,
                Err(status) if status.code() == Code::NotFound => continue,
                // One blob that the server cannot read is as good as damaged, and spoils no other.
                Err(status) if matches!(status.code(), Code::DataLoss | Code::Internal) => {
                    Vec::new()
                }
                Err(status) => return Err(status),
            };
            found.extend(reply.digest.as_ref().and_then(digest_of).zip(Some(data)));
        }
        Ok(digests.iter().map(|digest| found.get(digest).cloned()).collect())
    }

    async fn read_stream(&self, digest: Digest) -> tonic::Result<Option<Vec<u8>>> {
        let read = async {
            let request =
                ReadRequest { resource_name: self.resource("", digest), ..Default::default() };
            let mut client =
                ByteStreamClient::new(self.connection.clone()).max_decoding_message_size(64 << 20);
            let (mut chunks, mut bytes) = (client.read(request).await?.into_inner(), Vec::new());
            while bytes.len() as u64 <= digest.size
                && let Some(chunk) = chunks.message().await?
            {
                bytes.extend(chunk.data);
            }
            Ok::<_, Status>(bytes)
        };
        match read.await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            result => result.map(Some),
        }
    }

    async fn write_batch(&self, blobs: &[Blob]) -> tonic::Result<()> {
        let part = |blob: &Blob| api::batch_update_blobs_request::Request {
            digest: Some(blob.digest.into()),
            data: blob.bytes.to_vec(),
            ..Default::default()
        };
        let request = api::BatchUpdateBlobsRequest {
            instance_name: self.instance.clone(),
            requests: blobs.iter().map(part).collect(),
            ..Default::default()
        };
        let replies = self.store().batch_update_blobs(request).await?.into_inner().responses;
        replies.into_iter().try_for_each(|reply| checked(reply.status))
    }

    async fn write_stream(&self, blob: &Blob) -> tonic::Result<()> {
        let name = self.resource(&format!("uploads/{}/", uuid::Uuid::new_v4()), blob.digest);
        let bytes = blob.bytes.clone();
        let chunks = (0..bytes.len()).step_by(STREAM_CHUNK).map(move |start| {
            let end = bytes.len().min(start + STREAM_CHUNK);
            WriteRequest {
                resource_name: name.clone(),
                write_offset: start as i64,
                finish_write: end == bytes.len(),
                data: bytes[start..end].into(),
            }
        });
        let mut client = ByteStreamClient::new(self.connection.clone());
        let kept = client.write(stream::iter(chunks)).await?.get_ref().committed_size;
        let is_whole = kept == blob.digest.size as i64;
        if is_whole { Ok(()) } else { Err(Status::aborted("it kept only a part of a blob")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_fit_the_limit_and_a_large_blob_goes_alone() {
        let sizes = [100, 300, 5000, 300, 300, 300];
        let found = Vec::from_iter(batches(&sizes, 1000, |&size| size).into_iter().map(|it| it.0));
        assert_eq!(found, [&[100, 300][..], &[5000], &[300, 300], &[300]]);
    }
}
