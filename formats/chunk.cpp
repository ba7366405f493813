#include "formats/chunk.hpp"

#include "formats/bytes.hpp"
#include "formats/crc32.hpp"

namespace tacho {
namespace {

template <std::size_t kSize, class... Fields>
std::array<std::uint8_t, kSize> encode_header(std::string_view signature, Fields... fields) {
  std::array<std::uint8_t, kSize> bytes{};
  ByteWriter out(bytes);
  out.bytes(as_bytes(signature));
  (out.fixed(fields), ...);
  out.fixed(crc32(out.written()));
  return bytes;
}

template <std::size_t kSize, class... Fields>
bool decode_header(Bytes bytes, std::string_view signature, Fields&... fields) {
  ByteReader in(bytes);
  if (bytes.size() < kSize || as_text(in.bytes(signature.size())) != signature) return false;
  ((fields = in.fixed<Fields>()), ...);
  return in.fixed<std::uint32_t>() == crc32(bytes.first(kSize - sizeof(std::uint32_t)));
}

}  // namespace

std::array<std::uint8_t, FileHeader::kSize> FileHeader::encode() const {
  return encode_header<kSize>(kFileSignature, version, recording, length);
}

std::optional<FileHeader> FileHeader::decode(Bytes bytes) {
  FileHeader header;
  if (!decode_header<kSize>(bytes, kFileSignature, header.version, header.recording, header.length)) return {};
  return header;
}

void ChunkHeader::describe(Bytes payload) {
  payload_size = static_cast<std::uint32_t>(payload.size());
  payload_crc = crc32(payload);
}

std::array<std::uint8_t, ChunkHeader::kSize> ChunkHeader::encode() const {
  return encode_header<kSize>(kChunkSignature, kind, payload_size, payload_crc, recording, sequence, first, last,
                              events);
}

std::optional<ChunkHeader> ChunkHeader::decode(Bytes bytes) {
  ChunkHeader h;
  if (!decode_header<kSize>(bytes, kChunkSignature, h.kind, h.payload_size, h.payload_crc, h.recording, h.sequence,
                            h.first, h.last, h.events)) {
    return std::nullopt;
  }
  return h;
}

}  // namespace tacho
