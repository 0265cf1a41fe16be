#include "verif/report/results.h"

#include <algorithm>
#include <map>

#include "verif/suite/json.h"

namespace tosakit::verif {
namespace {

constexpr std::string_view kFormat = "tosakit-results";
constexpr int kVersion = 1;
constexpr std::string_view kOutcomes[] = {"passed", "failed", "skipped", "broken"};

constexpr std::pair<const char*, std::string Row::*> kTextFields[] = {
    {"name", &Row::name},     {"op", &Row::op},   {"type", &Row::type},           {"cause", &Row::cause},
    {"detail", &Row::detail}, {"log", &Row::log}, {"reproduce", &Row::reproduce}, {"shrunk", &Row::shrunk}};

std::string row_as_json(const Row& row) {
  Json json = {{"index", row.index},
               {"outcome", name_of(row.outcome)},
               {"seconds", std::round(row.seconds * 1e6) / 1e6}};
  for (const auto& [key, field] : kTextFields) {
    if (!(row.*field).empty()) json[key] = row.*field;
  }
  if (!row.picture.rows.empty())
    json["picture"] = {{"caption", row.picture.caption}, {"rows", row.picture.rows}};
  return dump_json(json);
}

Row row_from_json(const Json& json) {
  const auto outcome = required<std::string>(json, "outcome");
  const auto* found = std::ranges::find(kOutcomes, outcome);
  if (found == std::end(kOutcomes)) fail("'{}' is not an outcome", outcome);
  Row row{.index = required<uint64_t>(json, "index"),
          .outcome = static_cast<Outcome>(found - kOutcomes),
          .seconds = required<double>(json, "seconds")};
  for (const auto& [key, field] : kTextFields) row.*field = field_or<std::string>(json, key, "");
  if (const Json& picture = member(json, "picture"); !picture.is_null())
    row.picture = {required<std::string>(picture, "caption"),
                   required<std::vector<std::string>>(picture, "rows")};
  return row;
}

std::string header_fields(const Results& results) {
  return text(R"("format": "{}", "version": {}, "system": {}, "fingerprint": {}, "shard": {}, "shards": {})",
              kFormat, kVersion, dump_json(results.system), dump_json(results.fingerprint),
              results.shard.index, results.shard.count);
}

Results header_from_json(const Json& json) {
  if (member(json, "format") != kFormat) fail("not a JSON report of tosakit conform");
  if (const int version = required<int>(json, "version"); version != kVersion)
    fail("its format has version {}, and this release reads {}", version, kVersion);
  const Shard shard{required<uint64_t>(json, "shard"), required<uint64_t>(json, "shards")};
  if (shard.index < 1 || shard.index > shard.count)
    fail("there is no shard {} of {}", shard.index, shard.count);
  return {required<std::string>(json, "system"), required<std::string>(json, "fingerprint"), shard};
}

}  // namespace

std::string_view name_of(Outcome outcome) { return kOutcomes[static_cast<size_t>(outcome)]; }

void Totals::add(Outcome outcome) {
  size_t* const counts[] = {&passed, &failed, &skipped, &broken};
  ++*counts[static_cast<size_t>(outcome)];
}

std::string Totals::line() const { return text("{} passed, {} failed, {} skipped", passed, bad(), skipped); }

Totals Results::totals() const {
  Totals totals;
  for (const Row& row : rows) totals.add(row.outcome);
  return totals;
}

std::string as_json(const Results& results) {
  const Totals totals = results.totals();
  return text(
      "{{{},\n\"passed\": {}, \"failed\": {}, \"skipped\": {}, \"broken\": {},\n\"cases\": [\n{}\n]}}\n",
      header_fields(results), totals.passed, totals.failed, totals.skipped, totals.broken,
      join(results.rows, ",\n", row_as_json));
}

Results read_results(const Path& path) {
  const Buffer bytes = read_file(path);
  return about(path.string(), [&] {
    const Json json = parse_json(bytes.chars());
    Results results = header_from_json(json);
    const Json& cases = member(json, "cases");
    if (!cases.is_array()) fail("it lacks \"cases\"");
    for (const Json& row : cases) results.rows.push_back(row_from_json(row));
    return results;
  });
}

Path journal_of(const Path& report) { return report.string() + ".partial"; }
std::string journal_header(const Results& results) { return text("{{{}}}\n", header_fields(results)); }
std::string journal_line(const Row& row) { return row_as_json(row) + '\n'; }

Results read_journal(const Path& path) {
  const Buffer bytes = read_file(path);
  return about(path.string(), [&] {
    std::string_view rest = bytes.chars();
    const auto next_line = [&] {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      return parse_json(line);
    };
    Results results = header_from_json(next_line());
    while (rest.find('\n') != rest.npos) results.rows.push_back(row_from_json(next_line()));
    return results;
  });
}

Results merge_shards(std::span<const Path> reports) {
  Results merged;
  std::map<uint64_t, Path> seen;
  for (const Path& path : reports) {
    if (exists(journal_of(path)))
      fail("{}: that shard has not finished: run it again with --resume", path.string());
    Results part = read_results(path);
    if (seen.empty()) merged = {part.system, part.fingerprint, part.shard};
    if (part.system != merged.system || part.fingerprint != merged.fingerprint ||
        part.shard.count != merged.shard.count)
      fail("{} and {} are from different sweeps: their system, cases, options or number of shards differ",
           reports[0].string(), path.string());
    if (const auto [first, is_new] = seen.emplace(part.shard.index, path); !is_new)
      fail("{} and {} are both shard {}", first->second.string(), path.string(), part.shard.index);
    std::ranges::move(part.rows, std::back_inserter(merged.rows));
  }
  constexpr size_t kMostListed = 50;
  std::vector<uint64_t> missing;
  for (uint64_t index = 1; index <= merged.shard.count && missing.size() < kMostListed; ++index) {
    if (!seen.contains(index)) missing.push_back(index);
  }
  if (!missing.empty())
    fail("{} of {} shards are missing: shard {}", merged.shard.count - seen.size(), merged.shard.count,
         join(missing));
  merged.shard = {};
  std::ranges::sort(merged.rows, {}, &Row::index);
  return merged;
}

}  // namespace tosakit::verif
