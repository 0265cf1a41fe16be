#include "core/thread_pool.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "core/verdict.h"

namespace tosakit {
namespace {

TEST_CASE("ranges cover every item once") {
  ThreadPool pool(3);
  for (size_t count = 0; count < 200; ++count) {
    std::vector<int> visits(count);
    pool.for_ranges(count, count % 7, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) ++visits[i];
    });
    CHECK(std::ranges::count(visits, 1) == count);
  }
}

TEST_CASE("the lowest index's exception wins, and the pool stays usable") {
  ThreadPool pool(4);
  for (size_t first = 0; first < 50; ++first) {
    const Verdict verdict = verdict_of([&] {
      pool.for_each(64, [&](size_t index) {
        if (index >= first) fail("{}", index);
      });
    });
    CHECK(verdict.detail == text("{}", first));
  }
}

}  // namespace
}  // namespace tosakit
