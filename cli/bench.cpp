#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands.hpp"
#include "progress.hpp"
#include "timing.hpp"
#include "workload/traffic.hpp"
#include "workload/trial.hpp"

namespace cli {
namespace {

constexpr int bar_width = 20;
/// A percentile of fewer rows is only their worst again.
constexpr size_t min_rows_for_percentile = 100;
/// The link drifts within a tenth of a second, so a transfer and its ceiling take turns.
constexpr int transfer_rounds = 7;

struct Measurement {
  const Workload* row;
  std::string label;
  std::string fault;
  nd::Route route = nd::Route::nothing;
  std::int64_t bytes = 0;
  Timing timing = {};

  [[nodiscard]] double fraction() const { return timing.fraction(); }
  [[nodiscard]] double gigabytes_per_second() const {
    return static_cast<double>(bytes) / timing.seconds * 1e-9;
  }
};

class Bench {
 public:
  Bench(nd::Device device, const BenchSettings& settings)
      : device_(device),
        settings_(settings),
        stream_(settings.async ? nd::Stream{device} : nd::Stream::default_of(device)),
        ceiling_(device, threads(), settings.async ? &stream_ : nullptr) {}

  [[nodiscard]] int threads() const {
    return settings_.threads > 0 ? settings_.threads : nd::host_threads();
  }

  void measure(Measurement& m) {
    const Workload& w = *m.row;
    const nd::Options options = w.options({.threads = settings_.threads});
    workload::Trial trial{w, device_};
    trial.prepare(1);
    m.fault = run_and_check(w, trial, settings_.async ? &stream_ : nullptr, options);
    if (!m.fault.empty()) return;
    m.route = nd::Plan{trial.dst(), trial.src(), options}.explain().route;
    m.bytes = settings_.count_sectors ? sector_bytes(w) : payload_bytes(w);
    const auto copy = [&] {
      if (!settings_.async) return nd::copy(trial.dst(), trial.src(), options);
      nd::copy_async(trial.dst(), trial.src(), stream_, options);
      stream_.synchronize();
    };
    const bool crosses =
        (w.dst.memory == nd::Memory::device) != (w.src.memory == nd::Memory::device);
    m.timing = median_round(crosses ? transfer_rounds : 1, [&] {
      return Timing{median_seconds(copy), ceiling_.seconds(w.dst.memory, w.src.memory, m.bytes)};
    });
  }

 private:
  nd::Device device_;
  BenchSettings settings_;
  nd::Stream stream_;
  Ceiling ceiling_;
};

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
    out += plain ? std::string{c} : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return out + '"';
}

void print_json(const Measurement& m) {
  fmt::print(
      R"({{"name": {}, "group": {}, "spaces": {}, "route": "{}", "bytes": {}, "seconds": {:.6g}, )"
      R"("ceiling_seconds": {:.6g}, "fraction": {:.4g}}})"
      "\n",
      quoted(m.row->name), quoted(m.row->group), quoted(m.row->spaces()), to_string(m.route),
      m.bytes, m.timing.seconds, m.timing.ceiling_seconds, m.fraction());
}

void print_row(const Measurement& m, size_t width) {
  const auto filled = static_cast<size_t>(std::lround(std::min(m.fraction(), 1.0) * bar_width));
  fmt::print("{:<{}}  {:<8} {:>8.1f} {:>8.2f}  {:.<{}}\n", m.label, width, to_string(m.route),
             m.gigabytes_per_second(), m.fraction(), std::string(filled, '#'), bar_width);
}

void print_summary(std::string_view group, std::vector<const Measurement*> rows) {
  std::ranges::sort(rows, {}, &Measurement::fraction);
  double logs = 0;
  for (const Measurement* m : rows) logs += std::log(m->fraction());
  fmt::print("{:<12} {:>4} rows, geometric mean {:.2f}", group, rows.size(),
             std::exp(logs / static_cast<double>(rows.size())));
  if (rows.size() >= min_rows_for_percentile)
    fmt::print(", 5th percentile {:.2f}", rows[rows.size() / 20]->fraction());
  fmt::print(", worst {:.2f} ({})\n", rows[0]->fraction(), rows[0]->label);
}

void print_summaries(const std::vector<Measurement>& results) {
  std::vector<std::pair<std::string, std::vector<const Measurement*>>> groups;
  std::vector<const Measurement*> all;
  for (const Measurement& m : results) {
    auto group =
        std::ranges::find(groups, m.row->group, [](const auto& entry) { return entry.first; });
    if (group == groups.end()) group = groups.insert(group, {m.row->group, {}});
    group->second.push_back(&m);
    all.push_back(&m);
  }
  fmt::print("\n");
  for (const auto& [group, rows] : groups) print_summary(group, rows);
  if (groups.size() > 1) print_summary("overall", all);
}

/// The rows that have a speed: those that move something and are not meant to be refused.
std::vector<Measurement> rows_to_time(const std::vector<Workload>& workloads) {
  std::vector<Measurement> rows;
  for (const Workload& w : workloads) {
    const nd::Status status = verdict(w);
    if (w.expect != nd::ErrorCode::ok || (status && w.count() == 0)) continue;
    const bool ambiguous = std::ranges::count(workloads, w.name, &Workload::name) > 1;
    rows.push_back({&w, ambiguous ? w.name + ", " + w.spaces() : w.name, status.message()});
  }
  return rows;
}

}  // namespace

int bench(const std::vector<Workload>& workloads, nd::Device device,
          const BenchSettings& settings) {
  std::vector<Measurement> rows = rows_to_time(workloads);
  if (rows.size() < workloads.size()) {
    fmt::print(stderr, "Not timing {} row(s) that are empty or meant to be refused.\n",
               workloads.size() - rows.size());
  }
  size_t width = 4;
  for (const Measurement& m : rows) width = std::max(width, m.label.size());
  Bench runner{device, settings};
  if (!settings.json) {
    fmt::print("{} on {} ({}), with up to {} host thread(s)\n",
               settings.async ? "copy_async" : "copy", device.name(), device.description(),
               runner.threads());
    fmt::print("{:<{}}  {:<8} {:>8} {:>8}  of a dense copy\n", "name", width, "route", "GB/s",
               "fraction");
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    Measurement& m = rows[i];
    try {
      const Progress progress{i, rows.size(), m.label};
      if (m.fault.empty()) runner.measure(m);
    } catch (const nd::Error& error) {
      m.fault = error.what();
    }
    if (!m.fault.empty()) {
      fmt::print(stderr, "FAILED {}: {}\n", m.label, m.fault);
    } else {
      settings.json ? print_json(m) : print_row(m, width);
    }
  }
  const size_t failed = std::erase_if(rows, [](const Measurement& m) { return !m.fault.empty(); });
  if (!settings.json) print_summaries(rows);
  return failed == 0 ? 0 : 1;
}

}  // namespace cli
