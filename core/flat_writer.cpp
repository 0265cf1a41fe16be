#include "core/flat_writer.h"

#include <flatbuffers/flatbuffers.h>

#include "core/verdict.h"

namespace tosakit {

using Offset = flatbuffers::Offset<void>;

struct FlatWriter::Builder : flatbuffers::FlatBufferBuilder {};

FlatWriter::FlatWriter() : builder_(std::make_unique<Builder>()) { builder_->ForceDefaults(true); }

FlatWriter::~FlatWriter() = default;

void FlatWriter::reserve(size_t size) const {
  constexpr size_t kSlack = 1 << 16;
  if (builder_->GetSize() + size + kSlack > FLATBUFFERS_MAX_BUFFER_SIZE)
    fail("a FlatBuffer cannot pass 2 GB");
}

FlatWriter::Ref FlatWriter::string(std::string_view value) {
  reserve(value.size());
  return {builder_->CreateString(value.data(), value.size()).o};
}

FlatWriter::Ref FlatWriter::strings(std::span<const std::string> values) {
  std::vector<Ref> children;
  for (const std::string& value : values) children.push_back(string(value));
  return tables(children);
}

FlatWriter::Ref FlatWriter::elements(std::span<const std::byte> values, size_t element_size,
                                     size_t alignment) {
  reserve(values.size());
  // The elements end where a vector of as many bytes would, so only the length differs.
  builder_->ForceVectorAlignment(values.size(), 1, alignment);
  uint8_t* target = nullptr;
  const Ref vector{builder_->CreateUninitializedVector(values.size(), &target).o};
  if (!values.empty()) std::memcpy(target, values.data(), values.size());
  const auto length = static_cast<flatbuffers::uoffset_t>(values.size() / element_size);
  flatbuffers::WriteScalar(target - sizeof(length), length);
  return vector;
}

FlatWriter::Ref FlatWriter::table(const std::vector<Field>& fields) {
  reserve(0);
  const flatbuffers::uoffset_t start = builder_->StartTable();
  for (const Field& field : fields) {
    if (!field.present_) continue;
    const auto entry = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field.position_));
    switch (field.size_) {
      case 0: builder_->AddOffset(entry, Offset(static_cast<uint32_t>(field.bits_))); break;
      case 1: builder_->AddElement<uint8_t>(entry, static_cast<uint8_t>(field.bits_), 0); break;
      case 2: builder_->AddElement<uint16_t>(entry, static_cast<uint16_t>(field.bits_), 0); break;
      case 4: builder_->AddElement<uint32_t>(entry, static_cast<uint32_t>(field.bits_), 0); break;
      default: builder_->AddElement<uint64_t>(entry, field.bits_, 0);
    }
  }
  return {builder_->EndTable(start)};
}

FlatWriter::Ref FlatWriter::tables(std::span<const Ref> children) {
  reserve(children.size_bytes());
  std::vector<Offset> offsets;
  for (const Ref child : children) offsets.emplace_back(child.offset);
  return {builder_->CreateVector(offsets).o};
}

Buffer FlatWriter::finish(Ref root, const char* identifier) {
  builder_->Finish(Offset(root.offset), identifier);
  return Buffer::copy_of(std::as_bytes(std::span(builder_->GetBufferPointer(), builder_->GetSize())));
}

}  // namespace tosakit
