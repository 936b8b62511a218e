#include <fmt/format.h>

#include "commands.hpp"
#include "progress.hpp"
#include "workload/trial.hpp"

namespace cli {
namespace {

/// A refused row gets buffers, to show that it writes nothing, if they are no larger than this.
constexpr std::int64_t max_refused_bytes = std::int64_t{1} << 28;

bool is_worth_allocating(const Workload& w, nd::ErrorCode refusal) {
  if (refusal == nd::ErrorCode::overflow || refusal == nd::ErrorCode::rank_too_high) return false;
  return std::max(w.end(w.dst), w.end(w.src)) <= max_refused_bytes;
}

std::string fault_of(const Workload& w, nd::Device device, const nd::Stream& stream) {
  const nd::Status status = verdict(w);
  if (status.code() != w.expect) {
    return fmt::format("expected {} but got {} {}", to_string(w.expect), to_string(status.code()),
                       status.message());
  }
  if (!status && !is_worth_allocating(w, status.code())) return {};
  try {
    workload::Trial trial{w, device};
    for (const bool async : {false, true}) {
      trial.prepare(async ? 2 : 1);
      const std::string fault = run_and_check(w, trial, async ? &stream : nullptr);
      if (!fault.empty()) return (async ? "copy_async: " : "copy: ") + fault;
    }
  } catch (const nd::Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace

int verify(const std::vector<Workload>& workloads, nd::Device device) {
  fmt::print("Verifying on {} ({})\n", device.name(), device.description());
  const nd::Stream stream{device};
  size_t failed = 0;
  size_t skipped = 0;
  for (size_t i = 0; i < workloads.size(); ++i) {
    const Workload& w = workloads[i];
    if (verdict(w) && !fits(w, device)) {
      ++skipped;
      fmt::print("SKIPPED {}, {}: the device's largest buffer has {} B\n", w.name, w.spaces(),
                 device.max_buffer_bytes());
      continue;
    }
    const std::string fault = [&] {
      const Progress progress{i, workloads.size(), w.name};
      return fault_of(w, device, stream);
    }();
    if (fault.empty()) continue;
    ++failed;
    fmt::print("FAILED {}, {}: {}\n", w.name, w.spaces(), fault);
  }
  fmt::print("{} passed, {} failed{}\n", workloads.size() - failed - skipped, failed,
             skipped == 0 ? "" : fmt::format(", {} skipped", skipped));
  return failed == 0 ? 0 : 1;
}

}  // namespace cli
