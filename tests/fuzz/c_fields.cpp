// Fields and all that can refer to them, made, used and ended in any order through the C interface.
// Whatever is refused on the way, each read must see the last write.
#include <ndcopy/field.h>

#include <array>
#include <deque>
#include <optional>
#include <utility>

#include "c_calls.hpp"

namespace fuzz {
namespace {

constexpr int max_field_calls = 40;
constexpr int max_side = 5;
constexpr int pitch = max_side + 2;
constexpr std::int32_t guard = -1;

template <class T>
using Grid = std::array<std::array<T, pitch>, pitch>;

/// A field of two axes, and what it must hold. Elements without a value are unspecified.
struct Subject {
  std::array<int64_t, 2> extents{};
  int block_axis = 0;
  Grid<std::optional<std::int32_t>> values{};
  /// A wrapped array starts at row and column 1 of this.
  std::optional<Grid<std::int32_t>> parent;
};

struct Member {
  ndcopy_field* field = nullptr;
  Subject* subject = nullptr;
};

/// The host's side of a copy to or from some blocks. A read is judged once all streams are done.
struct Parcel {
  Grid<std::int32_t> values{};
  Grid<std::optional<std::int32_t>> expected{};
};

/// The last two are of other devices than the first two.
const std::array<ndcopy_stream*, 4>& field_streams() {
  static const std::array streams{stream_on("emulator:0"), stream_on("emulator:0"),
                                  stream_on("host"), stream_on("emulator:1")};
  return streams;
}

ndcopy_view view_of(std::int32_t* data, const int64_t* extents) {
  const std::array<int64_t, 2> strides{pitch * sizeof(*data), sizeof(*data)};
  ndcopy_view view;
  must(ndcopy_view_strided(&view, data, NDCOPY_I32, 2, extents, strides.data()));
  return view;
}

class FieldCaller : Arguments {
 public:
  explicit FieldCaller(Bytes bytes) : Arguments(bytes) {}

  void run() {
    using Self = FieldCaller;
    constexpr std::array calls{&Self::make_field, &Self::access,     &Self::change_field,
                               &Self::make_group, &Self::use_group,  &Self::make_loop,
                               &Self::run_loop,   &Self::mark,       &Self::end_one,
                               &Self::overrule,   &Self::view_block, &Self::use_member,
                               &Self::compact};
    for (int count = 0; count < max_field_calls && !in_.is_spent(); ++count) {
      choose_nulls();
      (this->*calls[in_.below(calls.size())])();
    }
    const int first = in_.below(things);
    for (int k = 0; k < things; ++k) end((first + k) % things);
    for (const ndcopy_stream* stream : field_streams()) must(ndcopy_stream_synchronize(stream));
    ndcopy_release_field_pool();
    judge();
  }

 private:
  static constexpr int things = 10;

  void end(int thing) {
    switch (thing) {
      case 0: return end_group();
      case 1: return end_loop();
      case 2: return end_timer();
      case 3:
      case 4: return end_event(events_[thing - 3]);
      case 5:
      case 6: return must(ndcopy_access_release(std::exchange(accesses_[thing - 5], nullptr)));
      default: return end_field(members_[thing - 7]);
    }
  }

  void end_group() { ndcopy_field_group_destroy(std::exchange(group_, nullptr)); }
  void end_loop() { ndcopy_chunk_loop_destroy(std::exchange(loop_, nullptr)); }
  void end_timer() { ndcopy_timer_destroy(std::exchange(timer_, nullptr)); }
  static void end_event(ndcopy_event*& event) {
    ndcopy_event_destroy(std::exchange(event, nullptr));
  }

  void end_field(Member& member) {
    for (Member& other : looped_) {
      if (other.field == member.field) other.field = nullptr;
    }
    ndcopy_field_destroy(std::exchange(member, {}).field);
  }

  void end_one() { end(in_.below(things)); }

  void judge() const {
    for (int row = 0; row < pitch; ++row) {
      for (int column = 0; column < pitch; ++column) {
        for (const Parcel& parcel : parcels_) {
          const std::int32_t seen = parcel.values[row][column];
          require(parcel.expected[row][column].value_or(seen) == seen, "a read missed a write");
        }
        for (const Subject& subject : subjects_) {
          if (!subject.parent) continue;
          const bool is_element =
              row > 0 && column > 0 && row <= subject.extents[0] && column <= subject.extents[1];
          const auto last = is_element ? subject.values[row - 1][column - 1] : guard;
          const std::int32_t seen = (*subject.parent)[row][column];
          require(last.value_or(seen) == seen, "a wrapped array ends up wrong");
        }
      }
    }
  }

  Member& take_member() { return members_[in_.below(static_cast<int>(members_.size()))]; }
  const ndcopy_stream* any_stream() { return field_streams()[in_.below(in_.one_in(4) ? 4 : 2)]; }
  const ndcopy_stream* take_stream() { return in_.one_in(3) ? nullptr : any_stream(); }
  /// Mostly below `count`.
  std::int32_t take_choice(int count) { return in_.one_in(16) ? take_int() : in_.below(count); }

  const ndcopy_blocks* take_blocks() {
    if (!in_.one_in(2)) return nullptr;
    blocks_ = {in_.number(), in_.number()};
    return &blocks_;
  }

  /// Calls `visit` with each index among the blocks, as the field counts it and as their view does.
  template <class Visit>
  static void for_each_element(const Subject& subject, ndcopy_blocks blocks, const Visit& visit) {
    std::array<int64_t, 2> first{};
    std::array<int64_t, 2> end = subject.extents;
    first[subject.block_axis] = blocks.start;
    end[subject.block_axis] = blocks.stop;
    for (int64_t row = first[0]; row < end[0]; ++row) {
      for (int64_t column = first[1]; column < end[1]; ++column)
        visit(row, column, row - first[0], column - first[1]);
    }
  }

  static ndcopy_blocks all_blocks(const Subject& subject) {
    return {0, subject.extents[subject.block_axis]};
  }

  static void set_all(Subject& subject, ndcopy_blocks blocks, std::optional<std::int32_t> value) {
    for_each_element(subject, blocks,
                     [&](auto row, auto column, auto...) { subject.values[row][column] = value; });
  }

  /// Reads the blocks, writes new values, or both. Those count only if `counts`.
  void use(Subject& subject, ndcopy_blocks blocks, const ndcopy_view& view, ndcopy_intent intent,
           const ndcopy_stream* stream, bool counts = true) {
    std::array extents = subject.extents;
    extents[subject.block_axis] = blocks.stop - blocks.start;
    require(view.rank == 2 && view.extents[0] == extents[0] && view.extents[1] == extents[1],
            "a view has other blocks than were asked for");
    const auto copy = stream != nullptr ? ndcopy_copy_async : ndcopy_copy;
    ndcopy_options options{};
    options.struct_size = sizeof(options);
    options.timer = timer_;
    if (intent != NDCOPY_WRITE) {
      Parcel& parcel = parcels_.emplace_back();
      for_each_element(subject, blocks, [&](auto row, auto column, auto i, auto k) {
        parcel.expected[i][k] = subject.values[row][column];
      });
      const ndcopy_view here = view_of(parcel.values[0].data(), extents.data());
      must(copy(&here, &view, stream, &options));
    }
    if (intent != NDCOPY_READ) {
      Parcel& parcel = parcels_.emplace_back();
      for_each_element(subject, blocks, [&](auto row, auto column, auto i, auto k) {
        parcel.values[i][k] = ++latest_;
        if (counts) subject.values[row][column] = latest_;
      });
      const ndcopy_view here = view_of(parcel.values[0].data(), extents.data());
      must(copy(&view, &here, stream, &options));
    }
  }

  void make_field() {
    Member& member = take_member();
    end_field(member);
    Subject& subject = subjects_.emplace_back();
    subject.extents = {max_side - in_.below(max_side + 1), max_side - in_.below(max_side + 1)};
    subject.block_axis = in_.below(2);
    constexpr std::array<ndcopy_dtype, 4> mirrors{0, NDCOPY_I64, NDCOPY_F32, NDCOPY_F64};
    const std::vector axes = in_.permutation(2);
    Sized options{ndcopy_field_options{sizeof(ndcopy_field_options), mirrors[in_.below(4)],
                                       axes.data(), 1, subject.block_axis, in_.below(2),
                                       in_.one_in(4) ? 1 : 0, NDCOPY_MAPPING_NONE}};
    const ndcopy_device* const device = ndcopy_stream_device(any_stream());
    ndcopy_field* field = nullptr;
    if (in_.one_in(2)) {
      succeeds(ndcopy_field_create(or_null(0, &field), or_null(1, device), NDCOPY_I32, 2,
                                   or_null(2, subject.extents.data()), take_choice(2),
                                   options.get()));
    } else {
      Grid<std::int32_t>& parent = subject.parent.emplace();
      for (auto& row : parent) row.fill(guard);
      for_each_element(subject, all_blocks(subject), [&](auto row, auto column, auto...) {
        subject.values[row][column] = parent[row + 1][column + 1] = ++latest_;
      });
      const ndcopy_view array = view_of(&parent[1][1], subject.extents.data());
      succeeds(ndcopy_field_wrap(or_null(0, &field), or_null(1, device), &array, options.get()));
    }
    member = {field, &subject};
  }

  /// The access ends at once, or else takes the place of an earlier one.
  void access() {
    const auto [field, subject] = take_member();
    const ndcopy_location location = take_choice(2);
    const ndcopy_intent intent = take_choice(3);
    const ndcopy_stream* const stream = take_stream();
    const ndcopy_blocks* const blocks = take_blocks();
    ndcopy_access* made = nullptr;
    ndcopy_view view;
    if (!succeeds(ndcopy_field_access(or_null(0, &made), or_null(1, &view), field, location, intent,
                                      stream, blocks))) {
      return;
    }
    use(*subject, blocks != nullptr ? *blocks : all_blocks(*subject), view, intent, stream);
    bool fresh = false;
    must(ndcopy_field_is_fresh(&fresh, field, location, blocks));
    require(fresh, "blocks are stale right after an access");
    if (in_.one_in(4)) std::swap(made, accesses_[in_.below(2)]);
    must(ndcopy_access_release(made));
  }

  void change_field() {
    const auto [field, subject] = take_member();
    const ndcopy_location location = take_choice(2);
    const ndcopy_stream* const stream = take_stream();
    const std::int32_t value = ++latest_;
    ndcopy_field_counts blank{};
    blank.struct_size = take_size(sizeof(blank));
    switch (in_.below(5)) {
      case 0: succeeds(ndcopy_field_prefetch(field, location, stream, take_blocks())); break;
      case 1: succeeds(ndcopy_field_drop_mirror(field)); break;
      case 2: succeeds(ndcopy_field_close(field)); break;
      case 3:
        succeeds(ndcopy_field_statistics_sized(or_null(0, Sized{blank}.get()), blank.struct_size,
                                               field));
        break;
      default:
        if (succeeds(ndcopy_field_fill(field, or_null(0, &value), NDCOPY_I32)))
          set_all(*subject, all_blocks(*subject), value);
    }
  }

  /// Forces a transfer, discards a side, or replaces the field by its clone.
  void overrule() {
    Member& member = take_member();
    const ndcopy_location location = take_choice(2);
    const ndcopy_blocks* const blocks = take_blocks();
    const int call = in_.below(3);
    if (call == 2) {
      ndcopy_field* clone = nullptr;
      if (!succeeds(ndcopy_field_clone(or_null(0, &clone), member.field, location))) return;
      Subject& subject = subjects_.emplace_back(*member.subject);
      subject.parent.reset();
      end_field(member);
      member = {clone, &subject};
      return;
    }
    bool was_fresh = false;
    ndcopy_field_is_fresh(&was_fresh, member.field, location == NDCOPY_ON_HOST ? 1 : 0, blocks);
    const ndcopy_status status =
        call == 0 ? ndcopy_field_force(member.field, location, take_stream(), blocks)
                  : ndcopy_field_discard(member.field, location, blocks);
    // Only if the other side was stale do older values come to count.
    if (!succeeds(status) || was_fresh) return;
    set_all(*member.subject, blocks != nullptr ? *blocks : all_blocks(*member.subject),
            std::nullopt);
  }

  void view_block() {
    const auto [field, subject] = take_member();
    const ndcopy_intent intent = take_choice(3);
    const int64_t block = in_.number();
    ndcopy_view view;
    if (!succeeds(ndcopy_field_block_view(or_null(0, &view), field, intent, block))) return;
    // The block gets its axis back.
    view.rank = 2;
    view.extents[1] = view.extents[0];
    view.byte_strides[1] = view.byte_strides[0];
    view.extents[subject->block_axis] = 1;
    use(*subject, {block, block + 1}, view, intent, nullptr);
  }

  /// Takes a member, fills it, and destroys it before or after its parent.
  void use_member() {
    Member& whole = take_member();
    const int axis = take_choice(2);
    const ndcopy_blocks indices{in_.number(), in_.number()};
    ndcopy_field* member = nullptr;
    if (!succeeds(ndcopy_field_member_range(or_null(0, &member), whole.field, axis, indices.start,
                                            indices.stop)))
      return;
    Subject& subject = *whole.subject;
    if (in_.one_in(4)) end_field(whole);
    const std::int32_t value = ++latest_;
    if (succeeds(ndcopy_field_fill(member, &value, NDCOPY_I32))) {
      for_each_element(subject, all_blocks(subject), [&](int64_t row, int64_t column, auto...) {
        const int64_t index = axis == 0 ? row : column;
        if (index >= indices.start && index < indices.stop) subject.values[row][column] = value;
      });
    }
    ndcopy_field_destroy(member);
  }

  /// Gathers the columns of one field that another selects and scatters them back, which must
  /// change no value.
  void compact() {
    const int64_t columns = in_.number();
    Sized options{ndcopy_compaction_options{take_size(sizeof(ndcopy_compaction_options)),
                                            in_.below(8) - 1, in_.one_in(2) ? &columns : nullptr,
                                            take_blocks(), in_.below(2), take_choice(2)}};
    ndcopy_compaction* compaction = nullptr;
    succeeds(ndcopy_compaction_create(or_null(0, &compaction), take_member().field,
                                      or_null(1, options.get())));
    ndcopy_field* const full = take_member().field;
    ndcopy_field* dense = nullptr;
    succeeds(ndcopy_compaction_make_dense(or_null(2, &dense), compaction, full));
    const auto move = [&](auto blocking, auto queued, ndcopy_field* const* dst,
                          ndcopy_field* const* src) {
      const ndcopy_location location = take_choice(2);
      const ndcopy_stream* const stream = take_stream();
      return succeeds(stream != nullptr ? queued(compaction, 1, dst, src, location, stream)
                                        : blocking(compaction, 1, dst, src, location));
    };
    if (move(ndcopy_compaction_gather, ndcopy_compaction_gather_async, &dense, or_null(3, &full)))
      move(ndcopy_compaction_scatter, ndcopy_compaction_scatter_async, &full, &dense);
    ndcopy_field_destroy(dense);
    ndcopy_compaction_destroy(compaction);
  }

  /// Up to three, which may repeat or be null.
  std::vector<Member> take_members() {
    std::vector<Member> chosen(in_.below(4));
    for (Member& member : chosen) member = take_member();
    return chosen;
  }

  static std::vector<ndcopy_field*> fields_of(const std::vector<Member>& members) {
    std::vector<ndcopy_field*> fields(members.size());
    std::ranges::transform(members, fields.begin(), &Member::field);
    return fields;
  }

  void make_group() {
    end_group();
    const std::vector fields = fields_of(take_members());
    succeeds(
        ndcopy_field_group_create(or_null(0, &group_), fields.size(), or_null(1, fields.data())));
  }

  void use_group() {
    const ndcopy_location location = take_choice(2);
    const ndcopy_blocks* const blocks = take_blocks();
    succeeds(in_.one_in(2) ? ndcopy_field_group_fetch(group_, location, blocks)
                           : ndcopy_field_group_prefetch(group_, location, take_stream(), blocks));
  }

  void make_loop() {
    end_loop();
    looped_ = take_members();
    intents_.resize(looped_.size());
    for (ndcopy_intent& intent : intents_) intent = take_choice(3);
    Sized options{
        ndcopy_chunk_options{take_size(sizeof(ndcopy_chunk_options)), in_.number(), in_.number()}};
    succeeds(ndcopy_chunk_loop_create(or_null(0, &loop_), looped_.size(),
                                      or_null(1, fields_of(looped_).data()),
                                      or_null(2, intents_.data()), or_null(3, options.get())));
  }

  /// A chunk whose kernel fails does not come back.
  static ndcopy_status kernel(const ndcopy_chunk* chunk, ndcopy_blocks blocks,
                              const ndcopy_stream* stream, void* user) {
    FieldCaller& self = *static_cast<FieldCaller*>(user);
    require(self.verdict_ == NDCOPY_OK && blocks.start == self.next_block_,
            "a loop goes on at the wrong block");
    self.next_block_ = blocks.stop;
    self.verdict_ = self.in_.one_in(8) ? self.take_int() : NDCOPY_OK;
    for (std::size_t k = 0; k < self.looped_.size(); ++k) {
      const auto [field, subject] = self.looped_[k];
      const bool counts = self.verdict_ == NDCOPY_OK;
      if (field != nullptr) {
        ndcopy_view view;
        must(ndcopy_chunk_view(&view, chunk, field));
        self.use(*subject, blocks, view, self.intents_[k], stream, counts);
      } else if (counts && self.intents_[k] == NDCOPY_WRITE) {
        set_all(*subject, blocks, std::nullopt);  // An access keeps it alive, without a handle.
      }
    }
    void* native = nullptr;
    succeeds(ndcopy_chunk_native(self.or_null(1, &native), chunk, self.take_member().field));
    return self.verdict_;
  }

  void run_loop() {
    const auto call = in_.one_in(2) ? ndcopy_chunk_loop_run_async : ndcopy_chunk_loop_run;
    verdict_ = NDCOPY_OK;
    next_block_ = 0;
    const ndcopy_status status = call(loop_, or_null(0, &kernel), this, take_stream());
    if (verdict_ != NDCOPY_OK) return require(status == verdict_, "a kernel's status is lost");
    const int64_t done = succeeds(status) ? all_blocks(*looped_[0].subject).stop : 0;
    require(next_block_ == done, "a loop leaves blocks out, or runs although refused");
  }

  void mark() {
    const int which = in_.below(2);
    const ndcopy_stream* const stream = take_stream();
    double seconds = 0;
    bool ready = false;
    switch (in_.below(6)) {
      case 0:
        end_event(events_[which]);
        succeeds(ndcopy_stream_record(or_null(0, &events_[which]), stream, !in_.one_in(2)));
        break;
      case 1: succeeds(ndcopy_stream_wait(stream, events_[which])); break;
      case 2:
        if (!succeeds(ndcopy_event_wait(events_[which]))) break;
        require(!succeeds(ndcopy_event_ready(or_null(0, &ready), events_[which])) || ready,
                "an event is not ready after a wait");
        break;
      case 3:
        succeeds(ndcopy_event_seconds_since(or_null(0, &seconds), events_[which], events_[0]));
        break;
      case 4:
        end_timer();
        succeeds(ndcopy_timer_create(or_null(0, &timer_)));
        break;
      default:
        succeeds(ndcopy_timer_seconds(or_null(0, &seconds), timer_));
        require(seconds >= 0, "a copy lands before it starts");
    }
  }

  std::deque<Subject> subjects_;
  std::deque<Parcel> parcels_;
  std::int32_t latest_ = 0;
  ndcopy_blocks blocks_{};

  std::array<Member, 3> members_{};
  std::array<ndcopy_access*, 2> accesses_{};
  std::array<ndcopy_event*, 2> events_{};
  ndcopy_timer* timer_ = nullptr;
  ndcopy_field_group* group_ = nullptr;

  ndcopy_chunk_loop* loop_ = nullptr;
  std::vector<Member> looped_;
  std::vector<ndcopy_intent> intents_;
  ndcopy_status verdict_ = NDCOPY_OK;  // That of the latest chunk.
  int64_t next_block_ = 0;
};

}  // namespace

void c_fields(Bytes bytes) { FieldCaller{bytes}.run(); }

}  // namespace fuzz
