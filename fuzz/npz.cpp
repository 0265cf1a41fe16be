#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <fstream>

#include "driver/open_model.h"
#include "run_model.h"

namespace {

// Gives each stored member its checksum, since a change to one would otherwise never get past the zip
// library.
void mend_checksums(std::string& zip) {
  constexpr size_t kEntrySize = 46;
  constexpr size_t kHeaderSize = 30;
  const auto field = [&](size_t at, size_t bytes) {
    size_t value = 0;
    std::memcpy(&value, &zip[at], bytes);
    return value;
  };
  for (size_t entry = 0;
       (entry = zip.find("PK\1\2", entry + 1)) < zip.size() && entry + kEntrySize <= zip.size();) {
    const size_t header = field(entry + 42, 4);
    if (field(entry + 10, 2) != 0 || header + kHeaderSize > zip.size()) continue;
    const size_t start = header + kHeaderSize + field(header + 26, 2) + field(header + 28, 2);
    const size_t length = field(entry + 20, 4);
    if (start + length > zip.size()) continue;
    const uint32_t sum = crc32(0, reinterpret_cast<const Bytef*>(zip.data()) + start, length);
    for (const size_t at : {entry + 16, header + 14}) std::memcpy(&zip[at], &sum, sizeof sum);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tosakit;
  static const Path path = std::filesystem::temp_directory_path() / text("tosakit-fuzz-{}.npz", ::getpid());
  std::string zip(data, data + size);
  mend_checksums(zip);
  std::ofstream(path) << zip;
  static_cast<void>(verdict_of([&] { fuzz::run_model(open_model(path).value()); }));
  std::filesystem::remove(path);
  return 0;
}
