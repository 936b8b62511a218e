#include "plan/step.hpp"

#include <algorithm>
#include <cassert>

#include "plan/gpu/kernel_plan.hpp"

namespace ndcopy::detail {
namespace {

/// Puts the axes in the order in which cutting one would shorten the runs of either side most, so
/// that `Chunks` cuts those that matter least. In the destination's order, it would give each plane
/// of an interleaved source a launch of its own, and each launch would read all of that source.
Layout ordered_for_cutting(Layout layout) {
  const auto shorter_run = [](const Axis& a) {
    return Int128{a.extent} * (a.src == 0 ? a.dst : std::min(a.dst, std::abs(a.src)));
  };
  std::ranges::sort(layout.axes().subspan(layout.has_rows() ? 1 : 0), {}, shorter_run);
  return layout;
}

}  // namespace

KernelLaunch KernelStep::moved_to(uintptr_t dst, uintptr_t src) const {
  const U64 dst_shift = dst - planned_dst;
  const U64 src_shift = src - planned_src;
  assert(dst_shift % address_period == 0 && src_shift % address_period == 0);
  const auto move_bases = [&](auto& params) {
    params.dst += dst_shift;
    params.src += src_shift;
  };
  const auto move_range = [&](Readable& range) {
    range = {range.begin + src_shift, range.end + src_shift};
  };
  KernelLaunch moved = launch;
  KernelLaunch::Params& p = moved.params;
  switch (launch.id.family) {
    case Family::elements:
    case Family::vectors: move_bases(p.elements); break;
    case Family::rows:
      move_bases(p.rows);
      move_range(p.rows.readable);
      break;
    case Family::converting_rows: move_bases(p.converting_rows.rows); break;
    case Family::tiles:
      move_bases(p.tiles);
      move_range(p.tiles.readable);
      move_range(p.tiles.interior);
      break;
    case Family::indexed_moves:
    case Family::indexed_sums:
    case Family::indexed_updates:
    case Family::indexed_generic: move_bases(p.indexed); break;
    default: assert(false && "no step holds a kernel of this family");
  }
  return moved;
}

ChunkSteps::ChunkSteps(const Chunks& chunks, Moving moving, FunctionRef<void(int64_t, Step&)> plan)
    : chunks_(chunks), moving_(moving) {
  const std::vector<Chunks::Class> classes =
      chunks.classes(moving.dst ? address_period : 1, moving.src ? address_period : 1);
  entries_.reserve(classes.size());
  for (const Chunks::Class& each : classes) {
    const Layout example = chunks[each.example];
    Entry& entry = entries_.emplace_back(each.members, example);
    plan(each.example, entry.step);
  }
}

ChunkSteps::Found ChunkSteps::operator[](int64_t index) const {
  if (size() == 1) return {entries_.front().step, 0, 0};
  const Layout chunk = chunks_[index];
  const auto found_at = [&](const Entry& entry) {
    return Found{entry.step, moving_.dst ? chunk.dst_offset - entry.dst_offset : 0,
                 moving_.src ? chunk.src_offset - entry.src_offset : 0};
  };
  const auto entry = std::ranges::find_if(entries_, [&, elements = chunk.count()](const Entry& e) {
    const Found found = found_at(e);
    return e.elements == elements && (found.dst_shift | found.src_shift) % address_period == 0;
  });
  assert(entry != entries_.end());
  return found_at(*entry);
}

Choice plan_kernel_step(const Problem& problem, const Machine& machine,
                        const KernelOptions& options, Step& step) {
  GpuModel gpu = machine.gpu;
  // A prefetch of the host's memory would cross the link for nothing.
  if (options.crosses_link) gpu.prefetches_destination = false;
  const auto plan_one = [&](const Layout& layout, Step& into) {
    KernelLaunch& launch = into.emplace<KernelStep>(options.dst, options.src).launch;
    const Choice choice =
        plan_kernel(layout, problem.op, gpu, options.dst, options.src, options.wanted, launch);
    if (options.crosses_link)
      launch.blocks = std::min(launch.blocks, machine.link.max_kernel_blocks);
    return choice;
  };
  if (problem.layout.count() <= max_launch_elements) return plan_one(problem.layout, step);

  const Chunks chunks{ordered_for_cutting(problem.layout), max_launch_elements};
  Choice first{};
  const auto plan_chunk = [&](int64_t index, Step& into) {
    Layout chunk = chunks[index];
    simplify(chunk);
    const Choice choice = plan_one(chunk, into);
    if (index == 0) first = choice;
  };
  step = std::make_shared<const ChunkSteps>(chunks, ChunkSteps::Moving{}, plan_chunk);
  return first;
}

}  // namespace ndcopy::detail
