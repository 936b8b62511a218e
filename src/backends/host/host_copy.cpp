#include "backends/host/host_copy.hpp"

#include <algorithm>
#include <optional>

#include "backends/host/tiles.hpp"
#include "backends/host/walk.hpp"
#include "layout/chunks.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

/// More parts than threads let the others cover for one that is late.
constexpr int parts_per_thread = max_parts / max_threads;

template <class Work>
void in_float_mode(bool converts, const Work& work) {
  if (!converts) return work();
  const DefaultFloatMode mode;
  work();
}

/// Calls `work(begin, end)` for ranges that together make [0, count).
template <class Work>
void share(int64_t count, int threads, bool converts, const Work& work) {
  const int64_t parts = threads == 1 ? 1 : std::min(count, int64_t{threads} * parts_per_thread);
  const auto do_part = [&](int part) {
    in_float_mode(converts, [&] { work(count * part / parts, count * (part + 1) / parts); });
  };
  parts == 1 ? do_part(0) : parallel_for(static_cast<int>(parts), threads, do_part);
}

}  // namespace

void run_on_host(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
                 const std::byte* src) {
  const bool converts = !op.is_move();
  std::optional<Converter> storage;
  const Converter* const converter = converts ? &storage.emplace(op, layout) : nullptr;

  if (plan.choice.route == Route::tiles) {
    const HostTiles tiles{layout, choose_host_tile(layout, address_of(dst)), converter,
                          plan.streaming};
    return share(tiles.size(), plan.threads, converts,
                 [&](int64_t begin, int64_t end) { tiles.run(begin, end, dst, src); });
  }
  const auto walk = [&](const Layout& part) {
    if (plan.choice.route == Route::elements) return walk_elements(part, converter, dst, src);
    walk_rows(part, converter, plan.streaming, dst, src);
  };
  if (plan.threads == 1) return in_float_mode(converts, [&] { walk(layout); });
  const Chunks chunks{layout, ceil_div(layout.count(), int64_t{plan.threads} * parts_per_thread)};
  share(chunks.size(), plan.threads, converts, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) walk(chunks[index]);
  });
}

}  // namespace ndcopy::detail
