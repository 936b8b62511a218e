#include "exec/jobs/batch_state.hpp"

#include <algorithm>

#include "device/temporary.hpp"
#include "layout/conflicts.hpp"
#include "layout/view_span.hpp"
#include "plan/explain.hpp"
#include "plan/select.hpp"

namespace ndcopy::detail {

/// Takes the entries one by one. Most have the layout of the one before and lie in the same
/// buffers, so each step is repeated only if its answer may differ.
class BatchSorter {
 public:
  BatchSorter(const Batch& batch, const Options& given, BatchState& state)
      : batch_(batch), given_(given), state_(state) {
    entries_.reserve(batch.size());
  }

  void add(std::size_t number) {
    const uintptr_t dst = address_of(batch_.entries_[number].first.data);
    const uintptr_t src = address_of(batch_.entries_[number].second.data);
    const bool is_alike = number > 0 && has_layout_of_previous(number);
    if (!is_alike || !lookups_[0].holds(dst, dst_span_) || !lookups_[1].holds(src, src_span_)) {
      look_up(number, is_alike);
    } else if (!problem_.empty) {
      move_to(dst, src);
    }
    if (problem_.empty) return empty_entries_.push_back(number);

    // Entries are made in place, as copying a fresh one stalls on the stores that made it.
    const auto set = [&](Entry& entry, uintptr_t to, uintptr_t from) {
      entry.dst = to + problem_.layout.dst_offset;
      entry.src = from + problem_.layout.src_offset;
      entry.shape = shape_;
    };
    set(entries_.emplace_back(), dst, src);
    if (has_coefficients(given_)) {
      return state_.scaled.push_back({number, batch_.unpack(number, false),
                                      batch_.unpack(number, true), problem_, placement_});
    }
    if (members_ == nullptr)
      return static_cast<void>(state_.alone.emplace_back(problem_, placement_));
    total_bytes_ += entry_bytes_;
    Member& member = members_->list.emplace_back();
    const Conditions& conditions = placement_.conditions;
    members_->are_copied_by_kernel
        ? set(member.entry, conditions.dst.base_on_device, conditions.src.base_on_device)
        : set(member.entry, dst, src);
    member.is_move = problem_.op.is_move();
    member.buffers = buffers_;
  }

  void require_no_conflict() const {
    const Conflict conflict = find_conflict(state_.shapes, entries_);
    if (conflict.verdict == Verdict::yes) {
      fail(ErrorCode::entries_conflict,
           "entry {} writes bytes that entry {} {}, and entries have no order; put the two in "
           "separate batches",
           number_of(conflict.writer), number_of(conflict.other),
           conflict.other_side == Side::dst ? "writes too" : "reads");
    }
    if (conflict.verdict == Verdict::undecided) {
      fail(ErrorCode::overlap_undecided,
           "the entries interleave too intricately to prove them apart, {} and {} among them; "
           "split the batch",
           number_of(conflict.writer), number_of(conflict.other));
    }
  }

  void make_groups() {
    const auto table_of = [&](const Gpu* gpu) {
      return gpu == nullptr ? nullptr
                            : &state_.tables.try_emplace(gpu, total_bytes_, std::ssize(entries_))
                                   .first->second.contents;
    };
    for (Members& members : groups_) {
      BatchState::Group& group = state_.groups.emplace_back();
      const Placement& placement = group.placement = members.placement;
      plan_group({.route = *members.route,
                  .conditions = placement.conditions,
                  .options = state_.options,
                  .tables = {table_of(placement.dst_gpu), table_of(placement.src_gpu)}},
                 members.list, state_.shapes, group.work);
    }
  }

 private:
  struct Members {
    const RouteRecord* route;
    Placement placement;
    /// Set if one kernel does the whole copy, and so needs the device's addresses for both sides.
    bool are_copied_by_kernel;
    std::vector<Member> list;
  };

  [[nodiscard]] bool has_layout_of_previous(std::size_t number) const {
    const auto are_alike = [&](const Batch::Packed& a, const Batch::Packed& b) {
      return a.dtype == b.dtype && a.dtype.is_complex_record() == b.dtype.is_complex_record() &&
             a.rank == b.rank && a.conjugated == b.conjugated && a.negated == b.negated &&
             a.byte_swapped == b.byte_swapped && a.device == b.device &&
             a.first_number == b.first_number;  // Neighbours share equal extents and strides.
    };
    const auto& [dst, src] = batch_.entries_[number];
    const auto& [previous_dst, previous_src] = batch_.entries_[number - 1];
    return are_alike(dst, previous_dst) && are_alike(src, previous_src);
  }

  void look_up(std::size_t number, bool is_alike) {
    const ViewData dst = batch_.unpack(number, false);
    const ViewData src = batch_.unpack(number, true);
    if (!is_alike) problem_ = make_problem(dst, src, given_);
    if (problem_.empty) return;
    if (!is_alike) {
      shape_ = state_.shapes.enter(problem_, 0, 0).shape;
      entry_bytes_ = problem_.layout.count() * problem_.layout.dst_size;
      dst_span_ = span_of(dst);
      src_span_ = span_of(src);
    }
    placement_ = place(problem_, dst, src, {nullptr, true}, state_.options, &lookups_);
    for (Gpu* const gpu : {placement_.dst_gpu, placement_.src_gpu}) {
      if (gpu != nullptr && std::ranges::find(state_.gpus, gpu) == state_.gpus.end()) {
        state_.gpus.push_back(gpu);
      }
    }
    buffers_ = {buffer_of(placement_.dst_gpu, lookups_[0]),
                buffer_of(placement_.src_gpu, lookups_[1])};
    choose_group();
  }

  /// Places an entry that lies in the same memory as the one before.
  void move_to(uintptr_t dst, uintptr_t src) {
    Conditions& conditions = placement_.conditions;
    const auto dst_shift = static_cast<int64_t>(dst - conditions.dst.base);
    const auto src_shift = static_cast<int64_t>(src - conditions.src.base);
    conditions.dst = conditions.dst.shifted(dst_shift);
    conditions.src = conditions.src.shifted(src_shift);
    if (members_ == nullptr || spans_meet(dst, dst_span_, src, src_span_) ||
        (dst_shift | src_shift) % vector_bytes != 0) {
      choose_group();
    }
  }

  /// Returns the start of the buffer that holds a side, where buffers are not pointers.
  static uintptr_t buffer_of(const Gpu* gpu, const KnownMemory& memory) {
    return gpu != nullptr && gpu->context.module().table->adopt != nullptr ? memory.info.begin : 0;
  }

  void choose_group() {
    if (has_coefficients(given_)) return;
    const Conditions& conditions = placement_.conditions;
    const RouteRecord* const route =
        select_list_route({ListKind::batch_entry, problem_, 1, conditions, state_.options});
    members_ = nullptr;
    if (route == nullptr) return;
    const bool is_one_device = conditions.where() == Where::device;
    Gpu* const dst = is_one_device ? placement_.gpu : placement_.dst_gpu;
    Gpu* const src = is_one_device ? placement_.gpu : placement_.src_gpu;
    const auto found = std::ranges::find_if(groups_, [&](const Members& each) {
      return each.route == route && each.placement.dst_gpu == dst && each.placement.src_gpu == src;
    });
    if (found != groups_.end()) {
      members_ = &*found;
      return;
    }
    Schedule outline;
    route->schedule_list({}, conditions, state_.options, outline);
    members_ = &groups_.emplace_back(
        Members{route, placement_, outline.slots == 0 && outline.uses(Engine::kernel), {}});
    members_->placement.dst_gpu = dst;
    members_->placement.src_gpu = src;
    if (groups_.size() == 1) members_->list.reserve(batch_.size());
  }

  /// Returns the place in the batch of one of `entries_`, which leave out the empty ones.
  [[nodiscard]] std::size_t number_of(std::size_t index) const {
    for (const std::size_t empty : empty_entries_) index += empty <= index ? 1 : 0;
    return index;
  }

  const Batch& batch_;
  const Options& given_;  // Unlike the state's options, these still point to their coefficients.
  BatchState& state_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> empty_entries_;
  std::list<Members> groups_;
  int64_t total_bytes_ = 0;

  // The rest describes the latest entry.
  Problem problem_;
  std::uint32_t shape_ = 0;
  int64_t entry_bytes_ = 0;
  Interval dst_span_{};
  Interval src_span_{};
  Lookups lookups_{};
  Placement placement_;
  Buffers buffers_;
  Members* members_ = nullptr;  // Null if it runs alone.
};

BatchState::BatchState(const Batch& batch, const Options& given)
    : options(without_coefficients(given)),
      coefficients(coefficients_of(given)),
      entries(batch.size()) {
  require_listable(options);
  BatchSorter sorter{batch, given, *this};
  for (std::size_t i = 0; i < batch.size(); ++i) {
    try {
      sorter.add(i);
    } catch (const Error& error) {
      fail(error.code(), "entry {}: {}", i, error.what());
    }
  }
  sorter.require_no_conflict();
  sorter.make_groups();
}

std::vector<SharedScaledCall> BatchState::scaled_calls(const Conditions& call) const {
  std::vector<SharedScaledCall> calls;
  for (const ScaledEntry& entry : scaled) {
    try {
      calls.push_back(std::make_shared<const ScaledCall>(
          entry.dst, entry.src, entry.problem, coefficients, entry.placement.as_in(call), options));
    } catch (const Error& error) {
      fail(error.code(), "entry {}: {}", entry.number, error.what());
    }
  }
  return calls;
}

void BatchState::make_resident() {
  std::ignore = scaled_calls({});  // A plan refuses at once what each of its runs would.
  for (Gpu* const gpu : gpus) {
    const auto found = tables.find(gpu);
    if (found == tables.end() || found->second.contents.fits_arguments(gpu->machine())) continue;
    Table& table = found->second;
    std::vector<std::byte> image(static_cast<std::size_t>(table.contents.bytes()));
    table.contents.write(image.data());
    table.resident = upload_resident(*gpu, image);
  }
}

Explanation BatchState::explain() const {
  Explanation out;
  const bool idle = is_idle();
  out.route = idle ? Route::nothing : Route::batched;
  out.reason = idle ? "the batch is empty"
                    : "entries between the same two memories go together, but for large ones and "
                      "those that overlap themselves";
  out.layout = fmt::format("{} entries in {} groups, and {} of them alone", entries, groups.size(),
                           alone.size() + scaled.size());
  for (const Group& group : groups) {
    add_later_work(detail::explain(group.work, group.placement.conditions, options), 1, out);
  }
  for (const Alone& entry : alone) {
    std::unique_ptr<KeptSchedule> spare;
    const Schedule& schedule =
        entry.schedules.get({entry.problem, entry.placement.conditions, options}, spare);
    add_later_work(detail::explain(entry.problem, schedule), 1, out);
  }
  for (const SharedScaledCall& call : scaled_calls({}))
    add_later_work(detail::explain(*call), 1, out);
  for (const auto& [gpu, table] : tables) {
    if (!table.contents.fits_arguments(gpu->machine()))
      out.device_scratch_bytes += table.contents.bytes();
  }
  return out;
}

}  // namespace ndcopy::detail
