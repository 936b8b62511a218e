// The procedures of the module `ndcopy` that copy by indices. Fortran's indices count from 1, so
// each call makes a copy of them that counts from 0, in the memory where they are.
#include "ndcopy/gather.h"

#include <vector>

#include "arrays.hpp"

namespace ndcopy::fortran {
namespace {

using OwnedBuffer = std::unique_ptr<ndcopy_buffer, void (*)(ndcopy_buffer*)>;

/// Throws the failure, if any, of the C function that has just returned.
void require_ok(ndcopy_status status) {
  if (status != NDCOPY_OK) refuse(status, "{}", ndcopy_error_message());
}

/// Says how a call is ordered. Only a blocking one may lack a stream.
struct Order {
  const ndcopy_stream* stream;
  bool blocks;
};

/// Adds `src` to `dst`.
void add_integers(const ndcopy_view& dst, const ndcopy_view& src, Order order) {
  constexpr ndcopy_factor one{1, 0};
  ndcopy_options options = options_from(nullptr);
  options.beta = &one;
  require_ok((order.blocks ? ndcopy_copy : ndcopy_copy_async)(&dst, &src, order.stream, &options));
}

/// The indices of one side, less 1. A copy on a device is freed in the order of the stream.
class IndicesFromZero {
 public:
  /// `given` is null for a side that has none. `extent` is that of the dimension that they index.
  IndicesFromZero(const CFI_cdesc_t* given, int64_t extent, Order order) {
    if (given == nullptr) return;
    if (given->rank != 1 || !has_integers(*given)) {
      refuse(NDCOPY_INVALID_ARGUMENT,
             "the indices have rank {} and elements of {} B; give integers along one dimension",
             int{given->rank}, given->elem_len);
    }
    const ndcopy_view from_one = view_of(*given, "list of indices");
    const ndcopy_device* device = nullptr;
    require_ok(ndcopy_device_of(&device, &from_one));
    ndcopy_device_is_host(device) ? shift_on_host(from_one, extent, order)
                                  : shift_on_device(from_one, device, order);
  }

  [[nodiscard]] const ndcopy_view* get() const { return &view_; }

 private:
  void shift_on_host(const ndcopy_view& from_one, int64_t extent, Order order) {
    on_host_.resize(from_one.extents[0]);
    require_ok(ndcopy_view_dense(&view_, on_host_.data(), NDCOPY_I64, 1, from_one.extents,
                                 NDCOPY_COLUMN_MAJOR));
    // A blocking call reads them after the stream's earlier work, and any other at once.
    require_ok(ndcopy_copy(&view_, &from_one, order.blocks ? order.stream : nullptr, nullptr));
    for (size_t k = 0; k < on_host_.size(); ++k) {
      if (on_host_[k] < 1 || on_host_[k] > extent) {
        refuse(NDCOPY_OUT_OF_BOUNDS, "indices({}) is {}; give indices from 1 to {}", k + 1,
               on_host_[k], extent);
      }
      --on_host_[k];
    }
  }

  void shift_on_device(const ndcopy_view& from_one, const ndcopy_device* device, Order order) {
    ndcopy_buffer* made = nullptr;
    require_ok(ndcopy_buffer_create_from_pool(&made, device, from_one.extents[0] * sizeof(int64_t),
                                              NDCOPY_MEMORY_DEVICE, order.stream));
    on_device_.reset(made);
    require_ok(
        ndcopy_buffer_view(&view_, made, NDCOPY_I64, 1, from_one.extents, NDCOPY_COLUMN_MAJOR));
    constexpr int64_t shift = -1;
    require_ok((order.blocks ? ndcopy_fill : ndcopy_fill_async)(&view_, &shift, NDCOPY_I64,
                                                                order.stream, nullptr));
    add_integers(view_, from_one, order);
  }

  ndcopy_view view_{};
  std::vector<int64_t> on_host_;
  OwnedBuffer on_device_{nullptr, ndcopy_buffer_destroy};
};

/// One side of a copy, and its indices or null.
struct IndexedSide {
  const CFI_cdesc_t* array;
  const CFI_cdesc_t* indices;
};

void copy_indexed(IndexedSide dst, IndexedSide src, int dim, bool blocks, const Call& call) {
  call.run([&](const ndcopy_stream* stream, ndcopy_options options) {
    ndcopy_view to = view_of_shaped(*dst.array, "destination");
    const ndcopy_view from = view_of_shaped(*src.array, "source");
    require_assignable(*dst.array, *src.array);
    flag_conjugation(*src.array, to, options);
    if (to.rank != from.rank) {
      refuse(NDCOPY_SHAPE_MISMATCH,
             "the destination has rank {} and the source {}; make them equal", to.rank, from.rank);
    }
    if (dim < 1 || dim > to.rank) {
      refuse(NDCOPY_INVALID_ARGUMENT, "dim is {}; name a dimension from 1 to {}", dim, to.rank);
    }
    const int axis = dim - 1;
    const IndicesFromZero places{dst.indices, to.extents[axis], {stream, blocks}};
    const IndicesFromZero picks{src.indices, from.extents[axis], {stream, blocks}};
    if (dst.indices == nullptr) {
      return (blocks ? ndcopy_gather : ndcopy_gather_async)(&to, &from, picks.get(), axis, stream,
                                                            &options);
    }
    if (src.indices == nullptr) {
      return (blocks ? ndcopy_scatter : ndcopy_scatter_async)(&to, &from, places.get(), axis,
                                                              stream, &options);
    }
    return (blocks ? ndcopy_copy_indexed : ndcopy_copy_indexed_async)(
        &to, &from, places.get(), picks.get(), axis, stream, &options);
  });
}

}  // namespace

extern "C" {

NDCOPY_API void ndcopy_fortran_gather(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                      const CFI_cdesc_t* indices, const int* dim,
                                      StreamArgument stream, const FortranOptions* options,
                                      int* stat, CFI_cdesc_t* errmsg) {
  copy_indexed({dst, nullptr}, {src, indices}, *dim, true, {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_gather_async(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                            const CFI_cdesc_t* indices, const int* dim,
                                            StreamArgument stream, const FortranOptions* options,
                                            int* stat, CFI_cdesc_t* errmsg) {
  copy_indexed({dst, nullptr}, {src, indices}, *dim, false, {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_scatter(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                       const CFI_cdesc_t* indices, const int* dim,
                                       StreamArgument stream, const FortranOptions* options,
                                       int* stat, CFI_cdesc_t* errmsg) {
  copy_indexed({dst, indices}, {src, nullptr}, *dim, true, {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_scatter_async(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                             const CFI_cdesc_t* indices, const int* dim,
                                             StreamArgument stream, const FortranOptions* options,
                                             int* stat, CFI_cdesc_t* errmsg) {
  copy_indexed({dst, indices}, {src, nullptr}, *dim, false, {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_copy_indexed(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                            const CFI_cdesc_t* dst_indices,
                                            const CFI_cdesc_t* src_indices, const int* dim,
                                            StreamArgument stream, const FortranOptions* options,
                                            int* stat, CFI_cdesc_t* errmsg) {
  copy_indexed({dst, dst_indices}, {src, src_indices}, *dim, true, {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_copy_indexed_async(CFI_cdesc_t* dst, const CFI_cdesc_t* src,
                                                  const CFI_cdesc_t* dst_indices,
                                                  const CFI_cdesc_t* src_indices, const int* dim,
                                                  StreamArgument stream,
                                                  const FortranOptions* options, int* stat,
                                                  CFI_cdesc_t* errmsg) {
  copy_indexed({dst, dst_indices}, {src, src_indices}, *dim, false,
               {stream, options, stat, errmsg});
}

NDCOPY_API void ndcopy_fortran_indices_of(ndcopy_buffer** indices, int64_t* count,
                                          const CFI_cdesc_t* mask, StreamArgument stream, int* stat,
                                          CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *indices = nullptr;
    *count = 0;
    const ndcopy_view truths = view_of_shaped(*mask, "mask");
    ndcopy_buffer* made = nullptr;
    require_ok(ndcopy_indices_of(&made, &truths, stream_of(stream)));
    OwnedBuffer owned{made, ndcopy_buffer_destroy};
    const auto found = static_cast<int64_t>(ndcopy_buffer_size(made) / sizeof(int64_t));
    constexpr int64_t one = 1;
    constexpr int64_t no_stride = 0;
    ndcopy_view places;
    ndcopy_view ones;
    require_ok(ndcopy_buffer_view(&places, made, NDCOPY_I64, 1, &found, NDCOPY_COLUMN_MAJOR));
    require_ok(ndcopy_view_strided(&ones, &one, NDCOPY_I64, 1, &found, &no_stride));
    add_integers(places, ones, {stream_of(stream), true});
    *indices = owned.release();
    *count = found;
    return NDCOPY_OK;
  });
}

}  // extern "C"

}  // namespace ndcopy::fortran
