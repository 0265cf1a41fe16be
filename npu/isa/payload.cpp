#include "npu/isa/payload.h"

#include <cstring>

#include "core/verdict.h"

namespace tosakit::npu {
namespace {

constexpr uint32_t kCop1 = 0x31504f43;           // "COP1"
constexpr uint32_t kCop2 = 0x32504f43;           // "COP2"
constexpr uint32_t kMetadataMagic = 0x4d554556;  // "VEUM"
constexpr uint32_t kArchitecture = 0x10066001;
constexpr size_t kMaxStreamBytes = (size_t{1} << 24) - 1;

// The kinds of COP1's tag words.
constexpr uint32_t kConfigTag = 1;
constexpr uint32_t kStreamTag = 2;
constexpr uint32_t kFillerTag = 5;

// COP2's kind of entry, and its ways of addressing.
constexpr uint32_t kStreamEntry = 1;
constexpr uint32_t kSharedIo = 1;
constexpr uint32_t kSeparateIo = 2;

class WordReader {
 public:
  explicit WordReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  [[nodiscard]] size_t size() const { return rest_.size(); }

  WordReader take(uint64_t size) {
    if (size > rest_.size())
      fail("the driver payload is cut short: {} more bytes should follow, but {} do", size, rest_.size());
    const WordReader part(rest_.first(size));
    rest_ = rest_.subspan(size);
    return part;
  }

  template <class T = uint32_t>
  T next() {
    T value;
    std::memcpy(&value, take(sizeof(T)).rest_.data(), sizeof(T));
    return value;
  }

  [[nodiscard]] std::vector<uint32_t> words() const {
    if (size() > kMaxStreamBytes) fail("the command stream has {} bytes; the limit is 16 MiB", size());
    if (size() % sizeof(uint32_t) != 0) fail("the command stream's {} bytes are not whole words", size());
    std::vector<uint32_t> all(size() / sizeof(uint32_t));
    if (!all.empty()) std::memcpy(all.data(), rest_.data(), size());
    return all;
  }

 private:
  std::span<const std::byte> rest_;
};

Payload parse_cop1(WordReader reader) {
  Payload payload;
  while (true) {
    const uint32_t tag = reader.next();
    switch (tag & 0xff) {
      case kConfigTag:
        payload.accelerator = &accelerator_for_config(reader.next());
        reader.next();
        break;
      case kFillerTag: break;
      case kStreamTag:
        if (payload.accelerator == nullptr)
          fail("the driver payload does not say which accelerator it is for");
        payload.words = reader.take(((tag & 0xff00) << 8 | tag >> 16) * sizeof(uint32_t)).words();
        return payload;
      default: fail("the driver payload has an unknown action {:#010x}", tag);
    }
  }
}

Payload parse_cop2(WordReader reader) {
  if (const uint32_t version = reader.next() & 0xffff; version != 1)
    fail("the driver payload is COP2 version {}; only version 1 is known", version);
  reader = reader.take(reader.next<uint64_t>());
  if (const uint32_t kind = reader.next(); kind != kStreamEntry)
    fail("the driver payload has an unknown entry {:#010x}", kind);
  WordReader entry = reader.take(reader.next());
  WordReader metadata = entry.take(entry.next());
  if (metadata.next() != kMetadataMagic) fail("the driver payload does not say which accelerator it is for");
  metadata.next();
  metadata = metadata.take(metadata.next());

  Payload payload{.accelerator = &accelerator_for_config(metadata.next()), .format = PayloadFormat::cop2};
  metadata.next();
  payload.separate_io = metadata.next() == kSeparateIo;
  payload.fast_memory_size = metadata.next<uint64_t>();
  payload.words = entry.words();
  return payload;
}

// Both headers put the commands on a 16-byte boundary.
std::vector<uint32_t> header_of(const Payload& payload) {
  const uint32_t config = payload.accelerator->config_word();
  const auto words = static_cast<uint32_t>(payload.words.size());
  if (payload.format == PayloadFormat::cop1) {
    return {kCop1,      0x100000 | kConfigTag,
            config,     kArchitecture,
            kFillerTag, kFillerTag,
            kFillerTag, words << 16 | words >> 16 << 8 | kStreamTag};
  }
  const uint32_t size = words * sizeof(uint32_t);
  std::vector<uint32_t> header{kCop2, 1, size + 48, 0, kStreamEntry, size + 40, 36, kMetadataMagic, 1, 20};
  header.insert(header.end(), {config, kArchitecture, payload.separate_io ? kSeparateIo : kSharedIo,
                               static_cast<uint32_t>(payload.fast_memory_size),
                               static_cast<uint32_t>(payload.fast_memory_size >> 32), UINT32_MAX});
  return header;
}

}  // namespace

Payload parse_payload(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail("the command stream is empty");
  WordReader reader(bytes);
  const uint32_t magic = reader.next();
  if (magic != kCop1 && magic != kCop2) fail("the driver payload starts with neither COP1 nor COP2");
  return magic == kCop1 ? parse_cop1(reader) : parse_cop2(reader);
}

std::vector<std::byte> write_payload(const Payload& payload) {
  if (const size_t size = std::span(payload.words).size_bytes(); size > kMaxStreamBytes)
    fail("the command stream has {} bytes; the limit is 16 MiB", size);
  std::vector<uint32_t> words = header_of(payload);
  words.insert(words.end(), payload.words.begin(), payload.words.end());
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

}  // namespace tosakit::npu
