#include <algorithm>
#include <map>

#include "core/dtype.h"
#include "core/text.h"
#include "verif/report/reports.h"

namespace tosakit::verif {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>TOSA conformance report</title>
<style>
:root { color-scheme: light dark; --good: #dcf3e1; --bad: #b3261e; --idle: #eceef1; --line: #c9ced6; }
@media (prefers-color-scheme: dark) { :root { --good: #17402a; --idle: #2a2d33; --line: #4a4f58; } }
body { font: 15px/1.45 system-ui, sans-serif; margin: 0 auto; padding: 1rem 1.5rem 3rem; max-width: 72rem; }
h1 { font-size: 1.5rem; margin-bottom: .2rem; } h2 { font-size: 1.15rem; margin-top: 2rem; }
#verdict { font-size: 1.15rem; font-weight: 600; padding: .6rem 1rem; border-radius: 6px; }
.passed { background: var(--good); } .failed { background: var(--bad); color: #fff; } .skipped { background: var(--idle); }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { border: 1px solid var(--line); padding: 1px 8px; text-align: center; white-space: nowrap; }
thead th { position: sticky; top: 0; background: Canvas; } tbody th { text-align: left; font-weight: 500; }
td a { color: inherit; font-weight: 700; display: block; }
details { border: 1px solid var(--line); border-radius: 6px; margin: .4rem 0; padding: .4rem .8rem; overflow-wrap: anywhere; }
summary { cursor: pointer; } summary b { margin-right: .6rem; }
pre { background: var(--idle); padding: .5rem .7rem; border-radius: 4px; white-space: pre-wrap; margin: .2rem 0 .6rem; }
pre.command { user-select: all; } h3 { font-size: .9rem; margin: .6rem 0 0; } figure { margin: .6rem 0; }
svg { background: var(--idle); fill: #e0352b; outline: 1px solid var(--line); max-width: 100%; height: auto; }
figcaption, .note { font-size: 13px; opacity: .8; } input { font: inherit; padding: .2rem .5rem; width: 20rem; max-width: 90%; }
</style></head><body>
<h1>TOSA conformance report</h1>
)";

// A cell links to "#op=...&type=...", so a view of the failures can be bookmarked.
constexpr std::string_view kScript = R"(<script>
const search = document.getElementById('search'), failures = [...document.querySelectorAll('.failure')];
function show() {
  const cell = new URLSearchParams(location.hash.slice(1)), word = search.value.toLowerCase();
  for (const item of failures) {
    item.hidden = ['op', 'type'].some(key => cell.has(key) && cell.get(key) !== item.dataset[key]) ||
                  !item.textContent.toLowerCase().includes(word);
  }
  const shown = failures.filter(item => !item.hidden);
  if (shown.length) shown[0].open = true;
  document.getElementById('shown').textContent = `${shown.length} of ${failures.length} shown`;
}
function follow() { show(); if (location.hash) document.getElementById('failures').scrollIntoView(); }
for (const link of document.querySelectorAll('td a')) link.href = '#' + new URLSearchParams(link.dataset);
search.oninput = show;
onhashchange = follow;
follow();
</script>
)";

std::string data_attributes(std::string_view op, std::string_view type) {
  return text(R"(data-op="{}" data-type="{}")", markup_text(op), markup_text(type));
}

std::string cell(std::string_view op, std::string_view type, const Totals& totals) {
  if (totals.all() == 0) return "<td></td>";
  const std::string counts = text("{}/{}", totals.passed, totals.all());
  if (totals.bad() == 0)
    return text(R"(<td class="{}" title="{}">{}</td>)", totals.skipped == 0 ? "passed" : "skipped",
                totals.line(), counts);
  return text(R"(<td class="failed" title="{}"><a href="#failures" {}>&#10007; {}</a></td>)", totals.line(),
              data_attributes(op, type), counts);
}

std::string matrix(const Results& results) {
  std::map<std::string_view, std::map<std::string_view, Totals>> cells;
  std::vector<std::string_view> types;
  for (const Row& row : results.rows) {
    cells[row.op][row.type].add(row.outcome);
    if (std::ranges::count(types, row.type) == 0) types.emplace_back(row.type);
  }
  std::ranges::sort(types, {}, [](std::string_view name) {
    const DType type = parse_dtype(name).value_or(DType::unknown);
    return std::tuple(type == DType::unknown, is_float(type), bit_width(type), name);
  });
  std::string html =
      "<h2>Operators by input type</h2>\n<p class=\"note\">Cases passed, of all. Negative cases are under "
      "&ldquo;illegal&rdquo;. Grey: some were skipped. "
      "Choose a red cell to see its failures.</p>\n<table id=\"matrix\"><thead><tr><th>Operator</th>";
  for (const std::string_view type : types) html += text("<th scope=\"col\">{}</th>", markup_text(type));
  html += "</tr></thead><tbody>\n";
  for (auto& [op, totals] : cells) {
    html += text("<tr><th scope=\"row\">{}</th>", markup_text(op));
    for (const std::string_view type : types) html += cell(op, type, totals[type]);
    html += "</tr>\n";
  }
  return html + "</tbody></table>\n";
}

std::string figure(const Picture& picture) {
  if (picture.rows.empty() || picture.rows[0].empty()) return "";
  // One path for each shade, of one rectangle for each run of cells.
  std::map<char, std::string> paths;
  for (size_t y = 0; y < picture.rows.size(); ++y) {
    const std::string& cells = picture.rows[y];
    for (size_t x = 0, end = 0; x < cells.size(); x = end) {
      end = std::min(cells.find_first_not_of(cells[x], x), cells.size());
      if (cells[x] != '0') paths[cells[x]] += text("M{} {}h{}v1H{}z", x, y, end - x, x);
    }
  }
  const size_t width = picture.rows[0].size();
  const size_t scale = std::clamp<size_t>(std::min(768 / width, 288 / picture.rows.size()), 6, 18);
  std::string html = text(
      R"(<figure><svg role="img" aria-label="Where the result is wrong" viewBox="0 0 {} {}" width="{}" height="{}">)",
      width, picture.rows.size(), scale * width, scale * picture.rows.size());
  for (const auto& [shade, path] : paths)
    html += text(R"(<path opacity="{:.2f}" d="{}"/>)", 0.46 + 0.06 * (shade - '0'), path);
  return html + text("</svg><figcaption>Wrong elements are red. {}</figcaption></figure>",
                     markup_text(picture.caption));
}

std::string section(std::string_view title, std::string_view contents, std::string_view style = "") {
  return contents.empty()
             ? ""
             : text(R"(<h3>{}</h3><pre class="{}">{}</pre>)", title, style, markup_text(contents));
}

std::string failure(const Row& row) {
  return text(R"(<details class="failure" {}><summary><b>{}</b> {}</summary><p>{}</p>{}{}{}{}</details>)"
              "\n",
              data_attributes(row.op, row.type), markup_text(row.cause), markup_text(row.name),
              markup_text(row.detail), figure(row.picture), section("The system's last output", row.log),
              section("A smaller case that fails", row.shrunk),
              section("Reproduce", row.reproduce, "command"));
}

// The skipped cases, and those that passed with a reservation, by reason.
std::string notes(const Results& results) {
  std::map<std::pair<Outcome, std::string_view>, std::vector<std::string_view>> names;
  for (const Row& row : results.rows) {
    if (!row.is_bad() && !row.detail.empty()) names[{row.outcome, row.detail}].emplace_back(row.name);
  }
  std::string html = names.empty() ? "" : "<h2>Skipped cases and notes</h2>\n";
  for (const auto& [note, cases] : names) {
    html += text("<details><summary><b>{} {}</b> {}</summary><pre>{}</pre></details>\n", cases.size(),
                 name_of(note.first), markup_text(note.second), join(cases, "\n", markup_text));
  }
  return html;
}

}  // namespace

std::string as_html(const Results& results) {
  const Totals totals = results.totals();
  std::string html(kHead);
  html +=
      text("<p>System: <code>{}</code>{}</p>\n<p id=\"verdict\" class=\"{}\">{}{}</p>\n",
           markup_text(results.system),
           results.shard.count > 1 ? text(", shard {} of {}", results.shard.index, results.shard.count) : "",
           totals.bad() > 0 ? "failed" : (totals.passed > 0 ? "passed" : "skipped"), totals.line(),
           totals.broken > 0 ? text(" ({} of the failed cases are broken)", totals.broken) : "");
  html += matrix(results);
  if (totals.bad() > 0) {
    html +=
        R"(<h2 id="failures">Failures</h2><p><input id="search" type="search" aria-label="Search the failures" )"
        R"(placeholder="Search"> <span id="shown"></span> &middot; <a href="#failures">all operators and types</a></p>)"
        "\n";
    for (const Row& row : results.rows) html += row.is_bad() ? failure(row) : "";
    html += kScript;
  }
  return html + notes(results) + "</body></html>\n";
}

}  // namespace tosakit::verif
