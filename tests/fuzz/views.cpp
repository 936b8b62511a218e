// Views of any numbers are made, changed and planned for, and the small ones are copied.
#include <algorithm>
#include <functional>
#include <optional>

#include "input.hpp"
#include "layout/conflicts.hpp"
#include "plan/batch_group.hpp"
#include "plan/explain.hpp"
#include "plan/gpu/indexed_plan.hpp"
#include "plan/select.hpp"
#include "workload/trial.hpp"

namespace fuzz {
namespace {

namespace nd = ndcopy;
namespace detail = ndcopy::detail;
using nd::ErrorCode;
using workload::Operand;
using workload::Workload;
using Numbers = std::vector<int64_t>;

constexpr Int128 max_view_bytes = Int128{1} << 62;
constexpr int64_t max_scratch_bytes = 64 << 20;
/// Enough for tiles on the host and on a GPU.
constexpr int64_t max_run_elements = 20'000;
constexpr int64_t max_run_bytes = 256 << 10;

/// A refusal must blame the input, and give a cure.
template <class Call>
ErrorCode refusal_of(const Call& call) try {
  call();
  return ErrorCode::ok;
} catch (const nd::Error& error) {
  const std::string_view message = error.what();
  require(error.code() != ErrorCode::backend_failure && error.code() != ErrorCode::out_of_memory &&
              message.find("; ") != std::string_view::npos,
          message);
  return error.code();
}

nd::DType take_dtype(Input& in) {
  const auto kind =
      static_cast<nd::Kind>(in.below(static_cast<int>(nd::all_number_kinds().size()) + 1));
  return kind == nd::Kind::record ? nd::DType::record(static_cast<std::uint32_t>(in.number()))
                                  : kind;
}

Workload take_workload(Input& in) {
  Workload w;
  w.shape = in.numbers(in.rank());
  w.dst.dtype = take_dtype(in);
  w.src.dtype = in.one_in(2) ? take_dtype(in) : w.dst.dtype;
  for (Operand* side : {&w.dst, &w.src}) {
    side->strides = in.strides(w.shape, side->dtype.size());
    side->memory = static_cast<nd::Memory>(in.below(3));
    const int flags = in.one_in(4) ? in.below(8) : 0;
    side->conjugated = (flags & 1) != 0;
    side->negated = (flags & 2) != 0;
    side->byte_swapped = (flags & 4) != 0;
  }
  w.conjugate = in.one_in(4);
  w.saturate = in.one_in(4);
  if (in.one_in(4)) {
    constexpr std::complex<double> factors[]{1, 0, -3, 0.5, {2, -1}, 1e30};
    w.alpha = factors[in.below(6)];
    w.beta = factors[in.below(6)];
  }
  w.same_buffer = in.one_in(4);
  if (w.same_buffer) w.src.memory = w.dst.memory;
  return w;
}

nd::Options take_options(Input& in) {
  if (!in.one_in(2)) return {};
  return {.dma_only = in.one_in(2),
          .max_sms = static_cast<int>(in.number()),
          .threads = static_cast<int>(in.number()),
          .chunk_bytes = in.number(),
          .route = static_cast<nd::Route>(
              in.one_in(2) ? in.below(static_cast<int>(nd::all_routes().size())) : 0),
          .any_order = in.one_in(2),
          .skip_negative = in.one_in(2)};
}

// Making and changing views -----------------------------------------------------------------------

bool is_legal(const Numbers& extents, const Numbers& strides, int64_t size) {
  if (size == 0 || extents.size() > nd::max_rank) return false;
  if (std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) return false;
  if (std::ranges::count(extents, 0) != 0) return true;
  Int128 bytes = size;
  Int128 span = size;
  for (std::size_t k = 0; k < extents.size(); ++k) {
    bytes *= extents[k];
    span += Int128{extents[k] - 1} * strides[k] * (strides[k] < 0 ? -1 : 1);
    if (bytes > max_view_bytes || span > max_view_bytes) return false;
  }
  return true;
}

Numbers listed(const nd::Indices& values) { return {values.begin(), values.end()}; }

uintptr_t address_at(const nd::View& view, const Numbers& index) {
  auto address = reinterpret_cast<uintptr_t>(view.data());
  require(std::ssize(index) == view.rank(), "a changed view has the wrong rank");
  for (int k = 0; k < view.rank(); ++k) {
    require(index[k] >= 0 && index[k] < view.extents()[k], "a changed view leaves the old one");
    address += index[k] * view.byte_strides()[k];
  }
  return address;
}

/// The index of the element that is `place`-th, counted in `order`.
Numbers index_at(int64_t place, const nd::View& view, nd::Order order) {
  Numbers index(view.rank());
  for (int k = 0; k < view.rank(); ++k) {
    const int axis = order == nd::column_major ? k : view.rank() - 1 - k;
    index[axis] = place % view.extents()[axis];
    place /= view.extents()[axis];
  }
  return index;
}

struct Change {
  nd::View view;
  /// Where an element of `view`, given by its index and its place in `order`, was before.
  std::function<Numbers(Numbers, int64_t)> old_index;
  nd::Order order = nd::row_major;
};

Change take_slices(Input& in, const nd::View& old) {
  std::vector<nd::Slice> slices(in.rank());
  for (nd::Slice& slice : slices) {
    const int sort = in.below(3);
    const Numbers n = in.numbers(sort == 2 ? 3 : sort);
    if (sort != 0) slice = sort == 1 ? nd::Slice{n[0]} : nd::range(n[0], n[1], n[2]);
  }
  return {old.slice(std::span<const nd::Slice>{slices}), [=](Numbers index, int64_t /*place*/) {
            for (int k = 0; k < std::ssize(slices); ++k) {
              if (slices[k].form == nd::Slice::Form::index) index.insert(index.begin() + k, 0);
              index[k] = slices[k].start + index[k] * slices[k].step;
            }
            return index;
          }};
}

Change take_change(Input& in, const nd::View& old) {
  switch (in.below(6)) {
    case 0: {
      const Numbers axes = in.one_in(4) ? in.numbers(in.rank()) : in.permutation(old.rank());
      return {old.permute(axes), [=](const Numbers& index, int64_t /*place*/) {
                Numbers was(index.size());
                for (std::size_t k = 0; k < index.size(); ++k) was[axes[k]] = index[k];
                return was;
              }};
    }
    case 1: {
      const auto axis = static_cast<int>(in.number());
      return {old.flip(axis), [=](Numbers index, int64_t /*place*/) {
                index[axis] = old.extents()[axis] - 1 - index[axis];
                return index;
              }};
    }
    case 2:
      return {old.broadcast(in.numbers(in.rank())), [=](Numbers index, int64_t /*place*/) {
                index.erase(index.begin(), index.end() - old.rank());
                for (int k = 0; k < old.rank(); ++k) index[k] %= old.extents()[k];
                return index;
              }};
    case 3: {
      const auto order = static_cast<nd::Order>(in.below(2));
      return {old.reshape(in.numbers(in.rank()), order),
              [=](const Numbers& /*index*/, int64_t place) { return index_at(place, old, order); },
              order};
    }
    default: return take_slices(in, old);
  }
}

void change_views(Input& in) {
  const Numbers extents = in.numbers(in.rank());
  const nd::DType dtype = take_dtype(in);
  const Numbers strides = in.strides(extents, dtype.size());
  auto* const data = reinterpret_cast<void*>(in.number());
  std::optional<nd::View> made;
  refusal_of([&] { made.emplace(data, dtype, extents, strides); });
  require(made.has_value() == is_legal(extents, strides, dtype.size()),
          "a view is refused though legal, or the reverse");
  if (!made) return;
  for (nd::View view = *made; !in.is_spent();) {
    refusal_of([&] {
      const Change change = take_change(in, view);
      const nd::View& next = change.view;
      require(is_legal(listed(next.extents()), listed(next.byte_strides()), dtype.size()),
              "a change makes an illegal view");
      if (next.size() > 0) {
        const int64_t place = next.size() - 1 - static_cast<uint64_t>(in.number()) % next.size();
        const Numbers index = index_at(place, next, change.order);
        require(address_at(next, index) == address_at(view, change.old_index(index, place)),
                "a change moves an element");
      }
      view = next;
    });
  }
}

// Planning ----------------------------------------------------------------------------------------

detail::Conditions take_conditions(Input& in, const Workload& w,
                                   std::array<detail::Machine, 2>& machines) {
  const auto site = [&](nd::Memory memory) {
    // Far enough from either end for any span.
    const uintptr_t base = (uintptr_t{1} << 63) + in.number() / 2;
    return detail::Endpoint{.memory = memory,
                            .partly_pinned = memory == nd::Memory::pageable && in.one_in(4),
                            .base = base,
                            .base_on_device = base};
  };
  const auto vary = [&](detail::Machine& machine) {
    if (in.one_in(4)) machine = {in.number() & INT64_MAX, in.one_in(2), in.one_in(2)};
    return &machine;
  };
  const bool on_devices = w.dst.memory == nd::Memory::device && w.src.memory == w.dst.memory;
  detail::Conditions conditions{.dst = site(w.dst.memory), .src = site(w.src.memory)};
  conditions.machine = vary(machines[0]);
  conditions.no_peer_access = on_devices && in.one_in(4);
  conditions.dst_machine = vary(machines[1]);
  conditions.threads = 1 + in.below(32);
  conditions.blocking = in.one_in(2);
  conditions.capturing = !conditions.blocking && in.one_in(4);
  return conditions;
}

void plan_copy(const detail::Problem& problem, const detail::Conditions& conditions,
               const nd::Options& options) {
  detail::Schedule schedule;
  detail::plan_copy({problem, conditions, options}, schedule);
  const nd::Explanation plan = explain(problem, schedule);
  require(plan.route != nd::Route::automatic, "a plan has no route");
  require(plan.route == nd::Route::buffered || (plan.pinned_scratch_bytes <= max_scratch_bytes &&
                                                plan.device_scratch_bytes <= max_scratch_bytes),
          "a plan takes more scratch than the contract allows");
}

/// The same copy at several addresses.
void plan_entries(Input& in, const detail::Problem& problem, const detail::Conditions& conditions) {
  if (problem.empty) return;
  detail::Shapes shapes;
  std::vector<detail::Entry> entries;
  bool repeats = false;
  for (int count = in.below(8); count > 0; --count) {
    const int64_t shift = in.number() / 4;
    const detail::Entry entry =
        shapes.enter(problem, conditions.dst.base + shift, conditions.src.base + shift);
    repeats |= std::ranges::count(entries, entry.dst, &detail::Entry::dst) != 0;
    entries.push_back(entry);
  }
  require(find_conflict(shapes, entries).verdict != detail::Verdict::no || !repeats,
          "two entries write the same bytes unnoticed");

  const detail::RouteRecord* const route =
      detail::select_list_route({detail::ListKind::batch_entry, problem, 1, conditions, {}});
  if (route == nullptr || entries.empty() || problem.layout.count() > max_run_bytes) return;
  std::vector<detail::Member> members;
  members.reserve(entries.size());
  for (const detail::Entry& entry : entries) members.push_back({entry, problem.op.is_move(), {}});
  detail::BatchTable tables[]{{max_run_bytes, std::ssize(entries)},
                              {max_run_bytes, std::ssize(entries)}};
  const auto table_of = [&](detail::Side side) {
    return conditions.endpoint(side).memory == nd::Memory::device ? &tables[static_cast<int>(side)]
                                                                  : nullptr;
  };
  detail::BatchGroup group;
  detail::plan_group(
      {*route, conditions, {}, {table_of(detail::Side::dst), table_of(detail::Side::src)}}, members,
      shapes, group);
}

void plan_indices(Input& in, const nd::View& dst, const nd::View& src,
                  const detail::Conditions& conditions, const nd::Options& options) {
  const auto axis = static_cast<int>(in.number());
  const nd::View indices{nullptr, nd::Kind::i8, {in.number()}};
  const int sides = 1 + in.below(3);
  const detail::Indexed copy =
      make_indexed(dst.raw(), (sides & 1) != 0 ? &indices.raw() : nullptr, src.raw(),
                   (sides & 2) != 0 ? &indices.raw() : nullptr, axis, options);
  if (copy.is_empty() || copy.dst.limit == 0 || copy.src.limit == 0) return;
  require(detail::select_list_route({detail::ListKind::indexed, copy.row, copy.along.extent,
                                     conditions, options}) != nullptr,
          "an indexed copy has no route");
  sides_overlap(reach_of(copy), conditions.dst.base, conditions.src.base);
  const auto order = static_cast<detail::Side>(in.below(2));
  const detail::IndexedChunks chunks{copy, order, 1 + in.number() % detail::max_launch_elements};
  const detail::IndexedStages stages = stages_of(chunks[chunks.size() - 1], order);
  for (const detail::Indexed& stage : {stages.pack, stages.unpack}) {
    detail::KernelLaunch kernel;
    plan_indexed_kernel(stage, conditions.machine->gpu, conditions.dst.base, conditions.src.base,
                        kernel);
    require(kernel.blocks > 0, "a launch has no blocks");
  }
}

void plan_anything(Input& in) {
  const int sort = in.below(4);
  const Workload w = take_workload(in);
  std::array<detail::Machine, 2> machines;
  const detail::Conditions conditions = take_conditions(in, w, machines);
  const nd::Options options = w.options(take_options(in));
  refusal_of([&] {
    const nd::View dst = w.view(w.dst, nullptr);
    const nd::View src = w.view(w.src, nullptr);
    if (sort == 3) return plan_indices(in, dst, src, conditions, options);
    const detail::Problem problem = make_problem(dst.raw(), src.raw(), options);
    sort == 2 ? plan_entries(in, problem, conditions) : plan_copy(problem, conditions, options);
  });
}

// Copying -----------------------------------------------------------------------------------------

/// Gives each side an offset that keeps it in its buffer. False if the copy is too large to run.
bool place_in_buffers(Input& in, Workload& w) {
  for (Operand* side : {&w.dst, &w.src}) {
    if (!is_legal(w.shape, side->strides, side->dtype.size())) return false;
    if (w.end(*side) - w.begin(*side) > max_run_bytes) return false;
    side->offset = in.below(256) - w.begin(*side);
  }
  return w.count() <= max_run_elements && w.count() * w.dst.dtype.size() <= max_run_bytes;
}

bool writes_a_byte_twice(const Workload& w) {
  Numbers offsets;
  for_each_element(w, 0, w.count(), [&](int64_t dst, int64_t /*src*/) { offsets.push_back(dst); });
  std::ranges::sort(offsets);
  const auto collide = [&](int64_t a, int64_t b) { return b - a < w.dst.dtype.size(); };
  return std::ranges::adjacent_find(offsets, collide) != offsets.end();
}

/// Each of these does what a plain copy does.
void copy_somehow(Input& in, const workload::Trial& trial, const nd::Options& options) {
  const nd::View& dst = trial.dst();
  const nd::View& src = trial.src();
  // Lists choose their own route, and check the other options even when they are empty.
  const bool may_list = dst.rank() > 0 && dst.size() > 0 && options.route == nd::Route::automatic;
  const int sort = may_list ? in.below(4) : 0;
  if (sort < 2) return nd::copy(dst, src, options);
  if (sort == 2) return nd::copy_batch({{dst, src}}, options);
  const int axis = in.below(dst.rank());
  Numbers order(dst.extents()[axis]);
  for (int64_t k = 0; k < std::ssize(order); ++k) order[k] = (k + 1) % std::ssize(order);
  nd::copy_indexed(dst, src, order, order, axis, options);
}

void run_copy(Input& in) {
  const int devices = in.below(8);
  const nd::Device to{devices < 6 ? "host" : "emulator:1"};
  const nd::Device from = devices == 7 ? nd::Device{"emulator:0"} : to;
  Workload w = take_workload(in);
  nd::Options options = w.options(take_options(in));
  if (!place_in_buffers(in, w)) return;
  // Each chunk costs the emulator a round trip between threads.
  if (options.chunk_bytes > 0)
    options.chunk_bytes = std::max(options.chunk_bytes, w.count() * w.dst.dtype.size() / 32);
  options.threads = std::min(options.threads, 3);

  workload::Trial trial{w, to, from};
  w.expect = nd::check(trial.dst(), trial.src(), options).code();
  if (w.expect == ErrorCode::ok || w.expect == ErrorCode::destination_overlaps_itself)
    require(writes_a_byte_twice(w) == (w.expect != ErrorCode::ok), "overlap is misjudged");
  trial.prepare(1);
  const ErrorCode code = refusal_of([&] {
    w.expect == ErrorCode::ok ? copy_somehow(in, trial, options)
                              : nd::copy(trial.dst(), trial.src(), options);
  });
  require(code == w.expect, "check and copy disagree");
  if (const std::string fault = trial.fault(); !fault.empty())
    require(false, fault + ": " + w.describe());
}

}  // namespace

void views(Bytes bytes) {
  Input in{bytes};
  constexpr void (*parts[])(Input&){change_views, plan_anything, run_copy};
  parts[in.below(3)](in);
}

}  // namespace fuzz
