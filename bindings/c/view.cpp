// Element types, views, and the buffers that hand views out.
#include "view.hpp"

#include <cstring>
#include <limits>

#include <fmt/format.h>
#include "boundary.hpp"
#include "handles.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/pinned.hpp"
#include "ndcopy/pool.hpp"

namespace nd = ndcopy;
using nd::c::dtype_from;
using nd::c::guarded;
using nd::c::indices_from;
using nd::c::least_view_bytes;
using nd::c::order_from;
using nd::c::required;
using nd::c::write_view;

struct ndcopy_pin {
  nd::Pin pin;
};

static_assert(NDCOPY_MAX_RANK == nd::max_rank);

namespace {

struct NumberCode {
  ndcopy_dtype code;
  nd::Kind kind;
};

constexpr auto number_codes = std::to_array<NumberCode>({
    {NDCOPY_BOOL, nd::Kind::boolean},
    {NDCOPY_I8, nd::Kind::i8},
    {NDCOPY_U8, nd::Kind::u8},
    {NDCOPY_I16, nd::Kind::i16},
    {NDCOPY_U16, nd::Kind::u16},
    {NDCOPY_I32, nd::Kind::i32},
    {NDCOPY_U32, nd::Kind::u32},
    {NDCOPY_I64, nd::Kind::i64},
    {NDCOPY_U64, nd::Kind::u64},
    {NDCOPY_F16, nd::Kind::f16},
    {NDCOPY_BF16, nd::Kind::bf16},
    {NDCOPY_F32, nd::Kind::f32},
    {NDCOPY_F64, nd::Kind::f64},
    {NDCOPY_C64, nd::Kind::c64},
    {NDCOPY_C128, nd::Kind::c128},
    {NDCOPY_F8E4M3FN, nd::Kind::f8e4m3fn},
    {NDCOPY_F8E5M2, nd::Kind::f8e5m2},
});

/// Holds each kind at the index of its code, so that no call has to search for it.
constexpr auto kind_by_code = [] {
  std::array<std::optional<nd::Kind>,
             std::ranges::max(number_codes, {}, &NumberCode::code).code + 1>
      kinds;
  for (const NumberCode& number : number_codes) kinds.at(number.code) = number.kind;
  return kinds;
}();

std::optional<nd::DType> find_dtype(ndcopy_dtype dtype) {
  if (dtype >= 0 && dtype < std::ssize(kind_by_code)) return kind_by_code[dtype];
  if (dtype < 0 && dtype >= NDCOPY_RECORD(std::numeric_limits<uint32_t>::max())) {
    return nd::DType::record(static_cast<uint32_t>(-dtype));
  }
  return std::nullopt;
}

ndcopy_dtype code_of(nd::DType dtype) {
  if (dtype.kind() == nd::Kind::record) return NDCOPY_RECORD(dtype.size());
  return std::ranges::find(number_codes, dtype.kind(), &NumberCode::kind)->code;
}

}  // namespace

nd::Indices nd::c::indices_from(int64_t rank, const int64_t* values, const char* name) {
  if (rank < 0) nd::c::refuse_value("the rank", rank, "use 0 or more");
  if (rank > 0) required(values, name);
  return std::span{values, static_cast<size_t>(rank)};
}

nd::Order nd::c::order_from(ndcopy_order order) {
  return nd::c::enumerator(order, nd::column_major, "the order",
                           "use NDCOPY_ROW_MAJOR or NDCOPY_COLUMN_MAJOR");
}

void nd::c::write_view(ndcopy_view* view, size_t struct_size, const nd::ConstView& from,
                       const ndcopy_device* device, uint64_t flags) {
  ndcopy_view result{sizeof(result), from.data(), code_of(from.dtype()), from.rank(), {}, {},
                     device,         flags};
  std::ranges::copy(from.extents(), result.extents);
  std::ranges::copy(from.byte_strides(), result.byte_strides);
  nd::c::write_struct(view, struct_size, result, "view", least_view_bytes);
}

namespace {

template <class Change>
ndcopy_status change_view(ndcopy_view* view, const Change& change) {
  return guarded([&] {
    const ndcopy_view given = nd::c::read_struct(view, "view", least_view_bytes);
    size_t struct_size = 0;
    std::memcpy(&struct_size, view, sizeof(struct_size));
    write_view(view, struct_size, change(nd::c::view_from(&given, "view")), given.device,
               given.flags);
  });
}

ndcopy_status slice_axis(ndcopy_view* view, int axis, nd::Slice slice) {
  return change_view(view, [&](const nd::View& whole) {
    if (axis < 0 || axis >= whole.rank()) {
      throw nd::Error{
          nd::ErrorCode::out_of_bounds,
          fmt::format("a view of rank {} has no axis {}; axes count from 0", whole.rank(), axis)};
    }
    std::array<nd::Slice, nd::max_rank> slices;
    slices[axis] = slice;
    return whole.slice(std::span<const nd::Slice>{slices}.first(axis + 1));
  });
}

}  // namespace

nd::DType nd::c::dtype_from(ndcopy_dtype dtype) {
  if (const std::optional<DType> found = find_dtype(dtype)) return *found;
  refuse_value("the dtype", dtype, "use one like NDCOPY_F32, or NDCOPY_RECORD of 1 B to 4 GiB");
}

nd::View nd::c::view_from(const ndcopy_view* view, const char* name) {
  const ndcopy_view given = read_struct(view, name, least_view_bytes);
  constexpr uint64_t known_flags = NDCOPY_CONJUGATED | NDCOPY_NEGATED | NDCOPY_BYTE_SWAPPED;
  if ((given.flags & ~known_flags) != 0) {
    refuse_value("a view's flags field", static_cast<int64_t>(given.flags),
                 "combine only NDCOPY_CONJUGATED, NDCOPY_NEGATED and NDCOPY_BYTE_SWAPPED");
  }
  const bool conjugated = (given.flags & NDCOPY_CONJUGATED) != 0;
  DType dtype = dtype_from(given.dtype);
  // The flag is C's only way to say that a record holds a complex number.
  if (conjugated && dtype.kind() == Kind::record) {
    dtype = DType::complex_record(static_cast<uint32_t>(dtype.size()));
  }
  View result{const_cast<void*>(given.data), dtype, indices_from(given.rank, given.extents, name),
              indices_from(given.rank, given.byte_strides, name)};
  if (conjugated) result = result.conjugated();
  if ((given.flags & NDCOPY_NEGATED) != 0) result = result.negated();
  if ((given.flags & NDCOPY_BYTE_SWAPPED) != 0) result = result.byte_swapped();
  if (given.device != nullptr) result = result.on(given.device->device);
  return result;
}

ndcopy_status ndcopy_dtype_parse(ndcopy_dtype* dtype, const char* name) {
  return guarded(
      [&] { required(dtype, "dtype") = code_of(nd::DType::parse(&required(name, "name"))); });
}

int64_t ndcopy_dtype_size(ndcopy_dtype dtype) {
  const std::optional<nd::DType> found = find_dtype(dtype);
  return found ? found->size() : 0;
}

ndcopy_status ndcopy_view_dense_sized(ndcopy_view* view, size_t struct_size, const void* data,
                                      ndcopy_dtype dtype, int rank, const int64_t* extents,
                                      ndcopy_order order) {
  return guarded([&] {
    write_view(
        view, struct_size,
        {data, dtype_from(dtype), indices_from(rank, extents, "extents"), order_from(order)});
  });
}

ndcopy_status ndcopy_view_strided_sized(ndcopy_view* view, size_t struct_size, const void* data,
                                        ndcopy_dtype dtype, int rank, const int64_t* extents,
                                        const int64_t* byte_strides) {
  return guarded([&] {
    write_view(view, struct_size,
               {data, dtype_from(dtype), indices_from(rank, extents, "extents"),
                indices_from(rank, byte_strides, "byte_strides")});
  });
}

ndcopy_status ndcopy_view_slice(ndcopy_view* view, int axis, int64_t start, int64_t stop,
                                int64_t step) {
  return slice_axis(view, axis, nd::range(start, stop, step));
}

ndcopy_status ndcopy_view_index(ndcopy_view* view, int axis, int64_t index) {
  return slice_axis(view, axis, index);
}

ndcopy_status ndcopy_view_permute(ndcopy_view* view, int rank, const int64_t* axes) {
  return change_view(
      view, [&](const nd::View& old) { return old.permute(indices_from(rank, axes, "axes")); });
}

ndcopy_status ndcopy_view_transpose(ndcopy_view* view) {
  return change_view(view, [](const nd::View& old) { return old.transpose(); });
}

ndcopy_status ndcopy_view_flip(ndcopy_view* view, int axis) {
  return change_view(view, [&](const nd::View& old) { return old.flip(axis); });
}

ndcopy_status ndcopy_view_broadcast(ndcopy_view* view, int rank, const int64_t* extents) {
  return change_view(view, [&](const nd::View& old) {
    return old.broadcast(indices_from(rank, extents, "extents"));
  });
}

ndcopy_status ndcopy_view_reshape(ndcopy_view* view, int rank, const int64_t* extents,
                                  ndcopy_order order) {
  return change_view(view, [&](const nd::View& old) {
    return old.reshape(indices_from(rank, extents, "extents"), order_from(order));
  });
}

namespace {

nd::Memory memory_from(ndcopy_memory memory) {
  return nd::c::enumerator(memory, nd::Memory::device, "the memory",
                           "use one like NDCOPY_MEMORY_DEVICE");
}

ndcopy_buffer* buffer_handle(nd::Buffer<std::byte> made) {
  const ndcopy_device* const holder = nd::c::handle_of(made.device());
  return nd::c::make_handle<ndcopy_buffer>({.bytes = std::move(made), .device = holder}).release();
}

}  // namespace

ndcopy_status ndcopy_buffer_create(ndcopy_buffer** buffer, const ndcopy_device* device,
                                   size_t bytes, ndcopy_memory memory) {
  return guarded([&] {
    auto& result = required(buffer, "buffer");
    result = buffer_handle({required(device, "device").device, bytes, memory_from(memory)});
  });
}

ndcopy_status ndcopy_buffer_create_from_pool(ndcopy_buffer** buffer, const ndcopy_device* device,
                                             size_t bytes, ndcopy_memory memory,
                                             const ndcopy_stream* stream) {
  return guarded([&] {
    auto& result = required(buffer, "buffer");
    const auto pool =
        nd::MemoryPool::default_of(required(device, "device").device, memory_from(memory));
    result = buffer_handle(stream != nullptr
                               ? pool.allocate<std::byte>(bytes, nd::c::stream_from(stream))
                               : pool.allocate<std::byte>(bytes));
  });
}

ndcopy_status ndcopy_buffer_note_use(const ndcopy_buffer* buffer, const ndcopy_stream* stream) {
  return guarded(
      [&] { nd::note_use(nd::c::object_of(buffer, "buffer").bytes, nd::c::stream_from(stream)); });
}

ndcopy_status ndcopy_buffer_borrow(ndcopy_buffer** buffer, const ndcopy_device* device,
                                   void* native, size_t bytes) {
  return guarded([&] {
    auto& result = required(buffer, "buffer");
    result =
        nd::c::make_handle<ndcopy_buffer>({.bytes = nd::Buffer<std::byte>::borrow(
                                               required(device, "device").device, native, bytes),
                                           .device = device})
            .release();
  });
}

ndcopy_status ndcopy_buffer_resize(ndcopy_buffer* buffer, size_t bytes) {
  return guarded([&] { nd::c::object_of(buffer, "buffer").bytes.resize(bytes); });
}

void* ndcopy_buffer_native(const ndcopy_buffer* buffer) {
  const auto* const found = nd::c::find_object(buffer);
  return found != nullptr ? found->bytes.native() : nullptr;
}

void ndcopy_buffer_destroy(ndcopy_buffer* buffer) { nd::c::take_object(buffer); }

void* ndcopy_buffer_data(const ndcopy_buffer* buffer) {
  const auto* const found = nd::c::find_object(buffer);
  return found != nullptr ? const_cast<std::byte*>(found->bytes.data()) : nullptr;
}

size_t ndcopy_buffer_size(const ndcopy_buffer* buffer) {
  const auto* const found = nd::c::find_object(buffer);
  return found != nullptr ? found->bytes.size() : 0;
}

ndcopy_memory ndcopy_buffer_memory(const ndcopy_buffer* buffer) {
  const auto* const found = nd::c::find_object(buffer);
  return found != nullptr ? static_cast<ndcopy_memory>(found->bytes.memory()) : 0;
}

const ndcopy_device* ndcopy_buffer_device(const ndcopy_buffer* buffer) {
  const auto* const found = nd::c::find_object(buffer);
  return found != nullptr ? found->device : nullptr;
}

ndcopy_status ndcopy_buffer_view_sized(ndcopy_view* view, size_t struct_size,
                                       const ndcopy_buffer* buffer, ndcopy_dtype dtype, int rank,
                                       const int64_t* extents, ndcopy_order order) {
  return guarded([&] {
    const auto& viewed = nd::c::object_of(buffer, "buffer");
    const nd::Buffer<std::byte>& bytes = viewed.bytes;
    const nd::ConstView dense{bytes.data(), dtype_from(dtype),
                              indices_from(rank, extents, "extents"), order_from(order)};
    const auto needed = static_cast<size_t>(dense.size() * dense.dtype().size());
    if (needed > bytes.size()) {
      throw nd::Error{
          nd::ErrorCode::out_of_bounds,
          fmt::format("the view needs {} B of a buffer of {}; allocate more or view less", needed,
                      bytes.size())};
    }
    write_view(view, struct_size, dense, viewed.device);
  });
}

ndcopy_status ndcopy_pin_create(ndcopy_pin** pin, const ndcopy_device* device,
                                const ndcopy_view* array) {
  return guarded([&] {
    auto& result = required(pin, "pin");
    result = new ndcopy_pin{{required(device, "device").device, nd::c::view_from(array, "array")}};
  });
}

void ndcopy_pin_destroy(ndcopy_pin* pin) { delete pin; }

ndcopy_status ndcopy_is_pinned(bool* pinned, const ndcopy_device* device,
                               const ndcopy_view* array) {
  return guarded([&] {
    auto& result = required(pinned, "pinned");
    result = nd::is_pinned(required(device, "device").device, nd::c::view_from(array, "array"));
  });
}
