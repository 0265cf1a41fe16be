#include "core/flat_table.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/verdict.h"

namespace tosakit {
namespace {

static_assert(std::endian::native == std::endian::little,
              "Tensors are used in place, in the files' byte order");

constexpr size_t kOffsetSize = sizeof(flatbuffers::uoffset_t);

flatbuffers::voffset_t entry_of(size_t field) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
}

size_t length_at(const uint8_t* vector) { return flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector); }

}  // namespace

struct FlatTable::File {
  File(const Buffer& contents, std::string_view name)
      : bytes(contents),
        kind(name),
        // A larger file keeps tensor data after the FlatBuffer.
        verifier(start(), std::min<size_t>(contents.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1), 64, UINT32_MAX),
        allowance(64 * contents.size() + (1U << 20)) {}

  [[nodiscard]] const uint8_t* start() const { return bytes.data<const uint8_t>(); }

  void verify(bool sound) const {
    if (!sound) fail("the {} is truncated or corrupt", kind);
  }

  // Offsets may point to one object again and again, which would let a small file fill any memory.
  void charge(size_t size) {
    if (size > allowance) fail("the {} is corrupt: it repeats its contents more than any writer does", kind);
    allowance -= size;
  }

  [[nodiscard]] const uint8_t* follow(const uint8_t* offset) const {
    const size_t distance = verifier.VerifyOffset(static_cast<size_t>(offset - start()));
    verify(distance != 0);
    return offset + distance;
  }

  std::string string_at(const uint8_t* where) {
    const auto* string = reinterpret_cast<const flatbuffers::String*>(where);
    verify(verifier.VerifyString(string));
    charge(string->size() + sizeof(std::string));
    return string->str();
  }

  Buffer bytes;
  std::string kind;
  flatbuffers::Verifier verifier;
  size_t allowance;
};

FlatTable FlatTable::root(const Buffer& bytes, const char* identifier, std::string_view kind) {
  if (bytes.size() == 0) fail("the file is empty, so it is not a {}", kind);
  if (bytes.size() < 2 * kOffsetSize || !flatbuffers::BufferHasIdentifier(bytes.data(), identifier)) {
    fail("not a {}: it lacks the identifier '{}'", kind, identifier);
  }
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) == 0;
  const auto file = std::make_shared<File>(aligned ? bytes : Buffer::copy_of(bytes.bytes()), kind);
  return {file, file->follow(file->start())};
}

FlatTable::FlatTable(std::shared_ptr<File> file, const uint8_t* table)
    : file_(std::move(file)), table_(reinterpret_cast<const flatbuffers::Table*>(table)) {
  if (table == nullptr) return;
  file_->verify(file_->verifier.VerifyTableStart(table) && file_->verifier.EndTable());
  file_->charge(64);
}

bool FlatTable::has(size_t field) const { return table_ != nullptr && table_->CheckField(entry_of(field)); }

size_t FlatTable::field_count() const {
  if (table_ == nullptr) return 0;
  const size_t entries = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_->GetVTable()) / 2;
  size_t count = entries - std::min<size_t>(entries, 2);
  while (count > 0 && !has(count - 1)) --count;
  return count;
}

void FlatTable::read_scalar(size_t field, void* value, size_t size) const {
  if (!has(field)) return;
  const uint8_t* where = table_->GetAddressOf(entry_of(field));
  file_->verify(file_->verifier.VerifyFromPointer(where, size));
  std::memcpy(value, where, size);
}

const uint8_t* FlatTable::follow(size_t field) const {
  return has(field) ? file_->follow(table_->GetAddressOf(entry_of(field))) : nullptr;
}

size_t FlatTable::vector_size(size_t field, size_t element_size) const {
  const uint8_t* vector = follow(field);
  if (vector == nullptr) return 0;
  file_->verify(file_->verifier.VerifyVectorOrString(vector, element_size));
  return length_at(vector);
}

void FlatTable::read_vector(size_t field, void* values, size_t size) const {
  file_->charge(size);
  if (size != 0) std::memcpy(values, follow(field) + kOffsetSize, size);
}

Buffer FlatTable::bytes(size_t field) const {
  const size_t size = vector_size(field, 1);
  return size == 0 ? Buffer() : file_->bytes.slice(follow(field) + kOffsetSize - file_->start(), size);
}

std::string FlatTable::string(size_t field) const {
  return has(field) ? file_->string_at(follow(field)) : "";
}

std::vector<std::string> FlatTable::strings(size_t field) const {
  std::vector<std::string> values(vector_size(field, kOffsetSize));
  const uint8_t* offset = follow(field);
  for (std::string& value : values) value = file_->string_at(file_->follow(offset += kOffsetSize));
  return values;
}

FlatTable FlatTable::table(size_t field) const { return {file_, follow(field)}; }

std::vector<FlatTable> FlatTable::tables(size_t field) const {
  const size_t count = vector_size(field, kOffsetSize);
  std::vector<FlatTable> values;
  values.reserve(count);
  const uint8_t* offset = follow(field);
  while (values.size() < count) values.push_back({file_, file_->follow(offset += kOffsetSize)});
  return values;
}

}  // namespace tosakit
