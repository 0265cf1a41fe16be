#include "driver/compile_html.h"

#include <algorithm>
#include <cmath>

#include "core/printable.h"
#include "driver/compile_report.h"

namespace tosakit {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --grid: #8884; --map: #3b78c4; --rolling: #2a9d78; --weights: #e08a2b; }
body { font: 15px/1.45 system-ui, sans-serif; margin: 0 auto; padding: 1rem 1.5rem 3rem; max-width: 64rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; } h2 { font-size: 1.15rem; margin: 2rem 0 .3rem; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: 13px; } p { margin: .3rem 0; }
svg { width: 100%; font-size: 12px; } svg text { fill: currentColor; } .grid { stroke: var(--grid); }
.curve { fill: none; stroke: var(--map); stroke-width: 2; } circle { fill: var(--map); } .chosen { fill: var(--weights); }
.map { fill: var(--map); color: var(--map); } .rolling { fill: var(--rolling); color: var(--rolling); }
.weights { fill: var(--weights); color: var(--weights); } path.alt { opacity: .6; } path:hover { fill: #d0342c; opacity: 1; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid var(--grid); padding: 2px 8px; text-align: right; white-space: nowrap; }
.name { text-align: left; max-width: 20rem; overflow: hidden; text-overflow: ellipsis; }
.bar { width: 9rem; min-width: 9rem; } .bar div { background: var(--map); height: .8em; }
</style>
)";

std::string markup_text(std::string_view raw) { return escape_markup(printable(raw)); }

// Both axes start at 0.
class Chart {
 public:
  struct Axis {
    std::string_view title;
    double largest;
    double unit;  // That its labels count in.
  };

  Chart(std::string_view label, const Axis& across, const Axis& up)
      : across_(std::max(across.largest, 1.0)), up_(std::max(up.largest, 1.0)) {
    body_ = text(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", kRight + 24, kBottom + 44, label);
    for (const double tick : ticks(across_ / across.unit)) {
      const double at = x(tick * across.unit);
      add(text(R"(<line class="grid" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/>)"
               R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
               at, kTop, kBottom, kBottom + 16, tick));
    }
    for (const double tick : ticks(up_ / up.unit)) {
      const double at = y(tick * up.unit);
      add(text(R"(<line class="grid" y1="{0:.1f}" y2="{0:.1f}" x1="{1}" x2="{2}"/>)"
               R"(<text y="{0:.1f}" dy="4" x="{3}" text-anchor="end">{4:g}</text>)",
               at, kLeft, kRight, kLeft - 6, tick));
    }
    add(text(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2, kBottom + 36,
             across.title));
    add(text(R"svg(<text transform="translate(14 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
             (kTop + kBottom) / 2, up.title));
  }

  [[nodiscard]] double x(double value) const { return kLeft + (kRight - kLeft) * value / across_; }
  [[nodiscard]] double y(double value) const { return kBottom - (kBottom - kTop) * value / up_; }
  void add(const std::string& element) { body_ += element + '\n'; }
  std::string finish() && { return std::move(body_) + "</svg>\n"; }

 private:
  static constexpr int kLeft = 76;
  static constexpr int kRight = 940;
  static constexpr int kTop = 12;
  static constexpr int kBottom = 330;

  static std::vector<double> ticks(double largest) {
    double step = std::pow(10, std::floor(std::log10(largest)) - 1);
    for (const double factor : {2.0, 2.5, 2.0}) step *= largest > 10 * step ? factor : 1;
    std::vector<double> all;
    for (int i = 0; i * step <= largest; ++i) all.push_back(i * step);
    return all;
  }

  double across_;
  double up_;
  std::string body_;
};

std::string tradeoff_section(const npu::Profile& profile) {
  std::vector<npu::Tradeoff> all = profile.curve;
  all.push_back(profile.chosen);
  Chart chart("SRAM against cycles",
              {"SRAM, KiB", 1.05 * std::ranges::max(all, {}, &npu::Tradeoff::bytes).bytes, kKibibyte},
              {"Kilocycles", 1.05 * std::ranges::max(all, {}, &npu::Tradeoff::cycles).cycles, 1000});
  std::string line;
  std::string rows;
  for (const auto& [bytes, cycles] : profile.curve) {
    line += line.empty() ? text("M{:.1f} {:.1f}", chart.x(bytes), chart.y(cycles))
                         : text("H{:.1f}V{:.1f}", chart.x(bytes), chart.y(cycles));
    rows += text("<tr><td>{}</td><td>{}</td></tr>\n", bytes, cycles);
  }
  chart.add(text(R"(<path class="curve" pointer-events="none" d="{}"/>)", line));
  for (const npu::Tradeoff& point : all) {
    const bool is_chosen = &point == &all.back();
    chart.add(text(
        R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{} bytes, {} cycles</title></circle>)",
        is_chosen ? "chosen" : "point", chart.x(point.bytes), chart.y(point.cycles), is_chosen ? 7 : 4,
        point.bytes, point.cycles));
  }
  return text(
      "<h2>SRAM against cycles</h2>\n<p>The <b class=\"weights\">large dot</b> is this schedule. The others "
      "are "
      "estimates of what <code>--sram-budget</code> gives.</p>\n{}<details><summary>The points</summary>\n"
      "<table class=\"tradeoffs\"><tr><th>Bytes</th><th>Cycles</th></tr>\n{}</table></details>\n",
      std::move(chart).finish(), rows);
}

std::string memory_section(const npu::Profile& profile) {
  constexpr std::string_view kClasses[] = {"map", "rolling", "weights"};
  Chart chart("Memory over time", {"Kilocycles", static_cast<double>(profile.chosen.cycles), 1000},
              {"Address in SRAM, KiB", static_cast<double>(profile.chosen.bytes), kKibibyte});
  for (bool is_paler = false; const npu::Occupant& occupant : profile.occupants) {
    std::string outline;
    int64_t size = 0;
    for (const auto& [bytes, start, end] : occupant.stays) {
      // What only the CPU uses takes no cycles here, and is drawn as a line.
      const double width = std::max(chart.x(end) - chart.x(start), 1.0);
      outline += text("M{:.1f} {:.1f}h{:.1f}V{:.1f}h-{:.1f}z", chart.x(start), chart.y(bytes.begin), width,
                      chart.y(bytes.end()), width);
      size += bytes.size;
    }
    chart.add(text(R"(<path class="{}{}" d="{}"><title>{}: {} bytes</title></path>)",
                   kClasses[static_cast<size_t>(occupant.kind)], is_paler ? " alt" : "", outline,
                   markup_text(occupant.name), size));
    is_paler = !is_paler;
  }
  return text(
      "<h2>Memory over time</h2>\n<p><b class=\"map\">Feature maps</b>, <b class=\"rolling\">rolling "
      "buffers</b> and "
      "<b class=\"weights\">weights</b>. Point at one for its name. A slope is a map that is written or "
      "freed "
      "a stripe at a time.</p>\n{}",
      std::move(chart).finish());
}

std::string operators_section(const npu::Profile& profile, const npu::Accelerator& accelerator) {
  int64_t most = 1;
  for (const npu::OperatorProfile& op : profile.operators) most = std::max(most, op.cycles);
  std::string rows;
  for (const npu::OperatorProfile& op : profile.operators) {
    rows += text(
        R"(<tr><td class="name" title="{0}">{0}</td><td class="name">{1}</td><td>{2}x{3}x{4}</td><td class="cycles">{5}</td>)"
        R"(<td class="bar"><div style="width:{6:.1f}%"></div></td><td>{7}</td><td>{8}</td><td>{9}</td><td>{10}</td></tr>)"
        "\n",
        markup_text(op.origin), op.function, op.size.height, op.size.width, op.size.depth, op.cycles,
        100.0 * op.cycles / most,
        op.macs > 0 && op.cycles > 0 ? text("{:.0f}%", 100.0 * op.macs / op.cycles / accelerator.macs) : "",
        op.stripes, op.jobs,
        op.weight_bytes > 0 ? text("{} {}", op.weight_bytes, op.is_buffered ? "via SRAM" : "in place") : "");
  }
  return text(
      "<h2>Cycles for each layer</h2>\n<p>A wait for weights counts against the layer that needs them.</p>\n"
      R"(<div class="scroll"><table><tr><th class="name">Operator</th><th class="name">Runs as</th><th>Output</th>)"
      "<th>Cycles</th><th></th><th>MAC use</th><th>Stripes</th><th>Operations</th><th>Weights, "
      "bytes</th></tr>\n"
      "{}</table></div>\n",
      rows);
}

}  // namespace

std::string as_html(const Compilation& compilation, const CompileOptions& options,
                    const std::string& network) {
  std::string page = text("{0}<title>{1} on {2}</title></head><body>\n<h1>{1} on {2}</h1>\n", kHead,
                          markup_text(network), options.hardware.accelerator->name);
  page += text("<pre>{}</pre>\n", escape_markup(describe_placement(compilation, false) +
                                                CompileSummary(compilation, options).as_text()));
  for (size_t i = 0; const npu::Profile& profile : compilation.profiles) {
    if (compilation.profiles.size() > 1) page += text("<h1>NPU partition {}</h1>\n", i++);
    page += tradeoff_section(profile) + memory_section(profile) +
            operators_section(profile, *options.hardware.accelerator);
  }
  return page + "</body></html>\n";
}

}  // namespace tosakit
