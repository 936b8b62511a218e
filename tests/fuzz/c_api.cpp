// A few C calls in a row, with any arguments. A call that fails must say why and change nothing,
// and one that succeeds may write only the elements of its destination.
#include <ndcopy/batch.h>
#include <ndcopy/field.h>
#include <ndcopy/gather.h>
#include <ndcopy/indexed_plan.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "c_calls.hpp"

namespace fuzz {
namespace {

constexpr int64_t room_bytes = 1024;
constexpr int64_t max_elements = 256;
constexpr int max_calls = 12;

/// Memory that views may point into. The host can read that of the emulator.
struct Room {
  const ndcopy_device* device = nullptr;
  ndcopy_buffer* buffer = nullptr;
  ndcopy_stream* stream = nullptr;
  std::uint8_t* data = nullptr;
};

using Rooms = std::array<Room, 4>;
using Image = std::array<std::array<std::uint8_t, room_bytes>, 4>;

Room make_room(const char* device, ndcopy_memory memory) {
  Room room;
  room.stream = stream_on(device);
  room.device = ndcopy_stream_device(room.stream);
  must(ndcopy_buffer_create(&room.buffer, room.device, room_bytes, memory));
  room.data = static_cast<std::uint8_t*>(ndcopy_buffer_data(room.buffer));
  return room;
}

const Rooms& rooms() {
  static const Rooms all{
      make_room("host", NDCOPY_MEMORY_PAGEABLE), make_room("emulator:0", NDCOPY_MEMORY_PINNED),
      make_room("emulator:0", NDCOPY_MEMORY_DEVICE), make_room("emulator:1", NDCOPY_MEMORY_DEVICE)};
  return all;
}

Image snapshot() {
  Image image;
  for (std::size_t k = 0; k < image.size(); ++k)
    std::memcpy(image[k].data(), rooms()[k].data, room_bytes);
  return image;
}

/// Where a view's elements are, in row-major order.
struct Elements {
  bool is_safe = false;  // Whether there are few, and all in the room.
  std::size_t room = 0;
  int64_t size = 0;
  std::vector<int64_t> offsets;
};

Elements elements_of(const ndcopy_view& view) {
  Elements result{.size = ndcopy_dtype_size(view.dtype), .offsets = {}};
  if (view.rank < 0 || view.rank > NDCOPY_MAX_RANK || result.size > room_bytes) return result;
  const std::span extents{view.extents, static_cast<std::size_t>(view.rank)};
  result.is_safe = std::ranges::any_of(extents, [](int64_t extent) { return extent <= 0; });
  if (result.is_safe) return result;
  const auto offset_in = [&](const Room& room) {
    return reinterpret_cast<uintptr_t>(view.data) - reinterpret_cast<uintptr_t>(room.data);
  };
  result.room = std::ranges::min_element(rooms(), {}, offset_in) - rooms().begin();
  const auto fits = [&](Int128 offset) {
    return offset >= 0 && offset + result.size <= room_bytes;
  };
  if (!fits(offset_in(rooms()[result.room]))) return result;
  result.offsets = {static_cast<int64_t>(offset_in(rooms()[result.room]))};
  for (int k = 0; k < view.rank; ++k) {
    if (Int128{extents[k]} * std::ssize(result.offsets) > max_elements) return result;
    std::vector<int64_t> finer;
    for (const int64_t offset : result.offsets) {
      for (int64_t i = 0; i < extents[k]; ++i) {
        if (!fits(offset + Int128{i} * view.byte_strides[k])) return result;
        finer.push_back(offset + i * view.byte_strides[k]);
      }
    }
    result.offsets = std::move(finer);
  }
  result.is_safe = true;
  return result;
}

class Caller : Arguments {
 public:
  explicit Caller(Bytes bytes) : Arguments(bytes) {
    for (std::size_t k = 0; k < rooms().size(); ++k) {
      for (int64_t i = 0; i < room_bytes; ++i) {
        // The first few serve as small indices.
        rooms()[k].data[i] = static_cast<std::uint8_t>(i < 64 ? (i + k) % 3 : i * 7 + i / 256 + k);
      }
    }
    for (std::size_t k = 0; k < views_.size(); ++k) {
      const std::array<int64_t, 2> extents{3, 3};
      ndcopy_view_dense(&views_[k], rooms()[0].data + 256 * k, k == 0 ? NDCOPY_U8 : NDCOPY_F32,
                        k == 0 ? 1 : 2, extents.data(), NDCOPY_ROW_MAJOR);
    }
  }

  void run() {
    constexpr std::array calls{&Caller::make_view, &Caller::change_view, &Caller::spoil_view,
                               &Caller::copy,      &Caller::fill,        &Caller::plan,
                               &Caller::batch,     &Caller::pick,        &Caller::use_buffer,
                               &Caller::use_field, &Caller::read_names,  &Caller::pick_pairs};
    for (int count = 0; count < max_calls && !in_.is_spent(); ++count) {
      before_ = snapshot();
      choose_nulls();
      (this->*calls[in_.below(calls.size())])();
    }
  }

 private:
  ndcopy_view& take_view() { return views_[in_.below(static_cast<int>(views_.size()))]; }
  const Room& take_room() { return rooms()[in_.one_in(2) ? in_.below(4) : 0]; }
  ndcopy_stream* take_stream() { return in_.one_in(4) ? rooms()[in_.below(4)].stream : nullptr; }
  ndcopy_dtype take_dtype() { return in_.one_in(8) ? in_.number() : 1 + in_.below(17); }

  const ndcopy_view* take_coefficient() {
    if (!in_.one_in(3)) return nullptr;
    const ndcopy_view& view = take_view();
    return elements_of(view).is_safe && view.struct_size <= sizeof(view) ? &view : nullptr;
  }

  Sized<ndcopy_options> take_options() {
    ndcopy_options options{};
    options.struct_size = take_size(sizeof(options));
    is_plain_ = !in_.one_in(4);
    if (is_plain_) return Sized{options};
    options.conjugate = take_int();
    options.dma_only = take_int();
    options.threads = std::min(take_int(), 3);
    options.route = in_.one_in(2) ? take_int() : 0;
    options.chunk_bytes = in_.number();
    options.max_sms = in_.number();
    factor_ = {static_cast<double>(in_.number()) / 2, static_cast<double>(in_.one_in(4))};
    options.alpha = in_.one_in(2) ? &factor_ : nullptr;
    options.beta = in_.one_in(2) ? &factor_ : nullptr;
    options.any_order = in_.below(2);
    options.skip_negative = in_.below(2);
    options.saturate = in_.below(2);
    options.scale = take_coefficient();
    options.bias = take_coefficient();
    return Sized{options};
  }

  /// Waits for a call, and judges what it wrote. `src` is null where the values are not checked.
  void judge(ndcopy_status status, const ndcopy_stream* stream, const ndcopy_view& dst,
             const ndcopy_view* src) {
    const bool has_run = succeeds(status);
    const bool has_landed = stream == nullptr || succeeds(ndcopy_stream_synchronize(stream));
    const Image after = snapshot();
    Image expected = before_;
    if (has_run) {
      const Elements to = elements_of(dst);
      const bool moves = has_landed && is_plain_ && src != nullptr && src->dtype == dst.dtype &&
                         src->flags == 0 && dst.flags == 0;
      const Elements from = moves ? elements_of(*src) : to;
      for (std::size_t i = 0; i < to.offsets.size(); ++i) {
        std::memcpy(&expected[to.room][to.offsets[i]],
                    &(moves ? before_ : after)[from.room][from.offsets[i]], to.size);
      }
    }
    require(after == expected, has_run ? "a call wrote wrong bytes" : "a refusal wrote");
  }

  /// Calls `change` on a copy of the view in a block of its own size.
  template <class Change>
  void edit(ndcopy_view& view, const Change& change) {
    Sized sized{view};
    const ndcopy_view old = sized.whole();
    const bool changed = succeeds(change(or_null(0, sized.get())));
    view = sized.whole();
    require(changed || std::memcmp(&view, &old, sizeof(view)) == 0, "a refusal changed its result");
  }

  void make_view() {
    ndcopy_view& view = take_view();
    const std::size_t size = view.struct_size = take_size(sizeof(view));
    const Room& room = take_room();
    const void* const data = or_null(1, room.data + in_.below(256));
    const ndcopy_dtype dtype = take_dtype();
    const int rank = in_.rank();
    const std::vector extents = in_.numbers(rank);
    const std::vector strides = in_.strides(extents, ndcopy_dtype_size(dtype));
    const int64_t* const shape = or_null(2, extents.data());
    const int sort = in_.below(3);
    const ndcopy_order order = in_.one_in(2) ? take_int() : 0;
    edit(view, [&](ndcopy_view* out) {
      if (sort == 0) return ndcopy_view_dense_sized(out, size, data, dtype, rank, shape, order);
      if (sort == 1) {
        return ndcopy_view_strided_sized(out, size, data, dtype, rank, shape,
                                         or_null(3, strides.data()));
      }
      return ndcopy_buffer_view_sized(out, size, or_null(3, room.buffer), dtype, rank, shape,
                                      order);
    });
  }

  void change_view() {
    ndcopy_view& view = take_view();
    const int sort = in_.below(7);
    const std::int32_t choice = take_int();
    const std::vector n = in_.numbers(sort < 2 ? 3 : in_.rank());
    const int rank = or_null(2, &n) == nullptr ? -1 : static_cast<int>(n.size());
    edit(view, [&](ndcopy_view* out) {
      switch (sort) {
        case 0: return ndcopy_view_slice(out, choice, n[0], n[1], n[2]);
        case 1: return ndcopy_view_index(out, choice, n[0]);
        case 2: return ndcopy_view_permute(out, rank, or_null(1, n.data()));
        case 3: return ndcopy_view_transpose(out);
        case 4: return ndcopy_view_flip(out, choice);
        case 5: return ndcopy_view_broadcast(out, rank, or_null(1, n.data()));
        default: return ndcopy_view_reshape(out, rank, or_null(1, n.data()), choice);
      }
    });
  }

  void spoil_view() {
    ndcopy_view& view = take_view();
    const int axis = in_.below(4);
    switch (in_.below(8)) {
      case 0: view.data = take_room().data + 128 * axis; break;
      case 1: view.device = take_room().device; break;
      case 2: view.flags = in_.number(); break;
      case 3: view.dtype = take_dtype(); break;
      case 4: view.rank = in_.number(); break;
      case 5: view.extents[axis] = in_.number(); break;
      case 6: view.byte_strides[axis] = in_.number(); break;
      default: view.struct_size = take_size(sizeof(view));
    }
    view = Sized{view}.whole();
  }

  static bool are_safe(const ndcopy_view& a, const ndcopy_view& b) {
    return elements_of(a).is_safe && elements_of(b).is_safe;
  }

  void copy() {
    const ndcopy_view& dst = take_view();
    const ndcopy_view& src = take_view();
    const ndcopy_stream* const stream = take_stream();
    Sized options = take_options();
    const auto call = [&](auto function) {
      return function(or_null(0, Sized{dst}.get()), or_null(1, Sized{src}.get()), stream,
                      or_null(2, options.get()));
    };
    const ndcopy_status verdict = call(ndcopy_check);
    if (succeeds(verdict) && !are_safe(dst, src)) return;
    const ndcopy_status status = stream != nullptr ? call(ndcopy_copy_async) : call(ndcopy_copy);
    require((status == NDCOPY_OK) == (verdict == NDCOPY_OK), "check and copy disagree");
    judge(status, stream, dst, &src);
  }

  void fill() {
    const ndcopy_view& dst = take_view();
    const ndcopy_dtype dtype = in_.one_in(2) ? take_dtype() : dst.dtype;
    const ndcopy_stream* const stream = take_stream();
    if (!elements_of(dst).is_safe || ndcopy_dtype_size(dtype) > room_bytes) return;
    const std::vector<std::uint8_t> value(ndcopy_dtype_size(dtype), 0x3c);
    const auto call = in_.one_in(2) ? ndcopy_fill_async : ndcopy_fill;
    judge(call(or_null(0, Sized{dst}.get()), or_null(1, value.data()), dtype, stream,
               take_options().get()),
          stream, dst, nullptr);
  }

  void plan() {
    Sized dst{take_view()};
    Sized src{take_view()};
    ndcopy_plan* made = nullptr;
    succeeds(ndcopy_plan_create(or_null(0, &made), dst.get(), src.get(), take_options().get()));
    ndcopy_explanation blank{};
    blank.struct_size = take_size(sizeof(blank));
    succeeds(ndcopy_plan_explain_sized(or_null(1, Sized{blank}.get()), blank.struct_size, made));
    const ndcopy_view& to = take_view();
    const ndcopy_view& from = take_view();
    const ndcopy_stream* const stream = take_stream();
    const auto call = in_.one_in(2) ? ndcopy_plan_run_async : ndcopy_plan_run;
    if (are_safe(to, from))
      judge(call(made, Sized{to}.get(), or_null(2, Sized{from}.get()), stream), stream, to, &from);
    ndcopy_plan_destroy(made);
  }

  /// A second entry with the same destination must be refused, unless that is empty.
  void batch() {
    const ndcopy_view& dst = take_view();
    const ndcopy_view& src = take_view();
    const ndcopy_stream* const stream = take_stream();
    Sized options = take_options();
    ndcopy_batch* made = nullptr;
    succeeds(ndcopy_batch_create(or_null(0, &made)));
    for (int count = in_.one_in(4) ? 2 : 1; count > 0; --count)
      succeeds(ndcopy_batch_add(made, Sized{dst}.get(), or_null(1, Sized{src}.get())));
    if (are_safe(dst, src)) {
      const std::size_t entries = ndcopy_batch_size(made);
      ndcopy_batch_plan* planned = nullptr;
      const bool plans = in_.one_in(2);
      if (plans) succeeds(ndcopy_batch_plan_create(or_null(2, &planned), made, options.get()));
      const ndcopy_status status = plans ? ndcopy_batch_plan_run(planned, stream)
                                         : ndcopy_copy_batch(made, stream, options.get());
      require(entries < 2 || status != NDCOPY_OK || elements_of(dst).offsets.empty(),
              "entries conflict unnoticed");
      if (entries != 0) judge(status, stream, dst, &src);
      ndcopy_batch_plan_destroy(planned);
    }
    ndcopy_batch_destroy(made);
  }

  void pick() {
    const ndcopy_view& dst = take_view();
    const ndcopy_view& src = take_view();
    const ndcopy_view& indices = take_view();
    if (!are_safe(dst, src) || !elements_of(indices).is_safe) return;
    const ndcopy_stream* const stream = take_stream();
    const int axis = take_int();
    const int sort = in_.below(4);
    Sized picks{indices};
    if (sort == 3) {
      ndcopy_buffer* places = nullptr;
      succeeds(ndcopy_indices_of(or_null(0, &places), or_null(1, picks.get()), stream));
      return ndcopy_buffer_destroy(places);
    }
    Sized options = take_options();
    const auto call = [&](auto function, auto... lists) {
      return function(or_null(0, Sized{dst}.get()), or_null(1, Sized{src}.get()),
                      or_null(2, lists)..., axis, stream, options.get());
    };
    const ndcopy_status status =
        sort == 2 ? call(ndcopy_copy_indexed, picks.get(), picks.get())
                  : call(sort == 0 ? ndcopy_gather : ndcopy_scatter_async, picks.get());
    judge_picks(status, stream, dst, indices);
  }

  /// Runs a slice of a plan of one pair.
  void pick_pairs() {
    const ndcopy_view& dst = take_view();
    const ndcopy_view& src = take_view();
    const ndcopy_view& indices = take_view();
    if (!are_safe(dst, src) || !elements_of(indices).is_safe) return;
    ndcopy_batch* pairs = nullptr;
    must(ndcopy_batch_create(&pairs));
    succeeds(ndcopy_batch_add(pairs, Sized{dst}.get(), Sized{src}.get()));
    const int axis = take_int();
    ndcopy_indexed_plan* whole = nullptr;
    succeeds(ndcopy_indexed_plan_create(or_null(0, &whole), or_null(1, pairs), axis,
                                        take_options().get()));
    ndcopy_batch_destroy(pairs);
    const auto start = static_cast<std::size_t>(in_.one_in(4) ? in_.number() : 0);
    const auto stop = static_cast<std::size_t>(in_.one_in(4) ? in_.number() : 1);
    ndcopy_indexed_plan* part = nullptr;
    succeeds(ndcopy_indexed_plan_slice(or_null(2, &part), whole, start, stop));
    ndcopy_indexed_plan_destroy(whole);
    const ndcopy_stream* const stream = take_stream();
    const auto run = in_.one_in(2) ? ndcopy_indexed_plan_run_async : ndcopy_indexed_plan_run;
    const int sides = in_.below(4);
    Sized picks{indices};
    const ndcopy_status status = run(part, (sides & 1) != 0 ? picks.get() : nullptr,
                                     (sides & 2) != 0 ? picks.get() : nullptr, stream);
    ndcopy_indexed_plan_destroy(part);
    judge_picks(status, stream, dst, indices);
  }

  /// Indices on a device are found wrong only once the rest is copied.
  void judge_picks(ndcopy_status status, const ndcopy_stream* stream, const ndcopy_view& dst,
                   const ndcopy_view& indices) {
    const bool has_run = status == NDCOPY_OUT_OF_BOUNDS && elements_of(indices).room >= 2;
    judge(has_run ? NDCOPY_OK : status, stream, dst, nullptr);
  }

  void use_buffer() {
    const Room& room = take_room();
    const ndcopy_device* const device = or_null(0, room.device);
    // What lies between a little and more than any machine has might be allocated.
    const auto take_bytes = [&] {
      const auto bytes = static_cast<std::size_t>(in_.number());
      return bytes >> 60 != 0 ? bytes : bytes % room_bytes;
    };
    const std::size_t bytes = take_bytes();
    ndcopy_buffer* made = nullptr;
    const int sort = in_.below(3);
    const ndcopy_memory memory = take_int();
    if (sort == 0)
      succeeds(ndcopy_buffer_borrow(or_null(1, &made), device, or_null(2, room.data), bytes));
    if (sort == 1) succeeds(ndcopy_buffer_create(or_null(1, &made), device, bytes, memory));
    if (sort == 2)
      succeeds(
          ndcopy_buffer_create_from_pool(or_null(1, &made), device, bytes, memory, take_stream()));
    succeeds(ndcopy_buffer_note_use(made, take_stream()));
    const std::size_t resized = take_bytes();
    const std::size_t old = ndcopy_buffer_size(made);
    const bool grown = succeeds(ndcopy_buffer_resize(made, resized));
    require(ndcopy_buffer_size(made) == (grown ? resized : old), "a buffer has the wrong size");
    ndcopy_buffer_destroy(made);

    const ndcopy_view& view = take_view();
    bool pinned = false;
    succeeds(ndcopy_is_pinned(or_null(3, &pinned), device, Sized{view}.get()));
    if (!elements_of(view).is_safe) return;
    ndcopy_pin* pin = nullptr;
    succeeds(ndcopy_pin_create(or_null(4, &pin), device, Sized{view}.get()));
    ndcopy_pin_destroy(pin);
  }

  /// Reading a wrapped array, on either side, leaves it as it was.
  void use_field() {
    const ndcopy_view& view = take_view();
    if (!elements_of(view).is_safe) return;
    const std::vector axes = in_.numbers(in_.one_in(4) ? NDCOPY_MAX_RANK : 0);
    const ndcopy_field_options options{take_size(sizeof(ndcopy_field_options)),
                                       in_.one_in(2) ? 1 + in_.below(17) : 0,
                                       axes.empty() ? nullptr : axes.data(),
                                       in_.below(2),
                                       take_int(),
                                       in_.below(2),
                                       in_.below(2),
                                       NDCOPY_MAPPING_NONE};
    ndcopy_field* field = nullptr;
    succeeds(ndcopy_field_wrap(or_null(0, &field), or_null(1, take_room().device),
                               or_null(2, Sized{view}.get()), Sized{options}.get()));
    const ndcopy_blocks range{in_.number(), in_.number()};
    const ndcopy_blocks* const blocks = in_.one_in(2) ? &range : nullptr;
    const ndcopy_location location = take_int();
    const ndcopy_stream* const stream = take_stream();
    bool fresh = false;
    succeeds(ndcopy_field_is_fresh(or_null(3, &fresh), field, location, blocks));
    ndcopy_access* access = nullptr;
    ndcopy_view seen;
    succeeds(ndcopy_field_access(or_null(4, &access), or_null(5, &seen), field, location,
                                 NDCOPY_READ, stream, blocks));
    succeeds(ndcopy_access_release(access));
    succeeds(ndcopy_field_close(field));
    ndcopy_field_destroy(field);
    require(snapshot() == before_, "reading a field changed it");
  }

  void read_names() {
    std::string name(in_.below(12), ' ');
    for (char& c : name) c = static_cast<char>(in_.below(256));
    ndcopy_dtype dtype = 0;
    const bool parsed = succeeds(ndcopy_dtype_parse(or_null(0, &dtype), or_null(1, name.c_str())));
    require(parsed == (ndcopy_dtype_size(dtype) > 0), "a type has no size, or a refusal gave one");
    const ndcopy_device* device = nullptr;
    // Any other back end would be looked for on the disk.
    const std::string full = (in_.one_in(2) ? "host:" : "emulator:") + name;
    const bool opened = succeeds(ndcopy_device_open(or_null(2, &device), or_null(3, full.c_str())));
    require(opened == (*ndcopy_device_name(device) != '\0'), "a device has no name");
    require(*ndcopy_status_name(take_int()) != '\0' && *ndcopy_route_name(take_int()) != '\0',
            "a number has no name");
  }

  std::array<ndcopy_view, 4> views_{};
  Image before_{};
  bool is_plain_ = true;  // Whether the latest options leave the values alone.
  ndcopy_factor factor_{};
};

}  // namespace

void c_api(Bytes bytes) { Caller{bytes}.run(); }

}  // namespace fuzz
