// The procedures of the module `ndcopy_fields` that turn the views of field.h into pointers.
#include <cstddef>

#include "field_types.hpp"

namespace ndcopy::fortran {
namespace {

/// Says which array a pointer names, and how many of the field's dimensions it has.
enum class Pointee { host_array, mirror, host_block };

/// Where a result goes: to a pointer of a known type, or else to a `type(c_ptr)`.
struct Target {
  CFI_cdesc_t* pointer;
  void** address;

  /// Comes before the access, as a write gives up the old values.
  void require_fit(const Field& field, Pointee pointee) const {
    if (pointer == nullptr) return;
    const bool on_device = pointee == Pointee::mirror;
    const bool is_block = pointee == Pointee::host_block;
    const int64_t rank = field.rank - (is_block ? 1 : 0);
    const int side = on_device ? 1 : 0;
    if (pointer->rank != rank) {
      refuse(NDCOPY_SHAPE_MISMATCH,
             "the pointer has rank {0} and {1} {2}; use a pointer of rank {2}", int{pointer->rank},
             is_block ? "a block" : "the field", rank);
    }
    if (pointer->type != field.codes[side]) {
      refuse(
          NDCOPY_INVALID_ARGUMENT,
          "the pointer's type or kind ({0} B) is not that of the {1} ({2} B); declare the pointer "
          "like the {1}",
          pointer->elem_len, on_device ? "mirror" : "host array", field.sizes[side]);
    }
    if (!on_device && field.ragged != 0) {
      refuse(NDCOPY_INVALID_ARGUMENT,
             "no pointer has the strides of the wrapped section; ask for a type(c_ptr), and then "
             "use the section itself");
    }
  }

  void set(const Field& field, Pointee pointee, const ndcopy_view& view, int64_t offset) const {
    // Even an empty array needs an address, or the pointer to it is not associated.
    static std::max_align_t nowhere;
    void* const data = view.data != nullptr ? const_cast<void*>(view.data) : &nowhere;
    if (pointer == nullptr) {
      *address = data;
      return;
    }
    // No function of the standard makes a pointer with any strides.
    pointer->base_addr = data;
    for (int k = 0; k < view.rank; ++k) {
      const int64_t axis = pointee == Pointee::mirror ? field.mirror_axes[k] : k;
      pointer->dim[k].lower_bound = field.lower[axis] + (axis == field.rank - 1 ? offset : 0);
      pointer->dim[k].extent = view.extents[axis];
      pointer->dim[k].sm = view.byte_strides[axis];
    }
  }
};

ndcopy_status get(const Field& field, Target target, int location, int intent,
                  StreamArgument stream, const int* blocks, ndcopy_access** access) {
  opened(field.handle, "field");
  if (access != nullptr && *access != nullptr) {
    const ndcopy_status status = c::guarded([&] { c::require_live(*access, "access"); });
    if (status != NDCOPY_OK) return status;
  }
  if (access != nullptr ? *access != nullptr : stream != nullptr) {
    refuse(NDCOPY_INVALID_ARGUMENT, "{}",
           access != nullptr ? "the access is still live; release it first"
                             : "a stream needs an access; release it when your work is queued");
  }
  const Pointee pointee = location == NDCOPY_ON_DEVICE ? Pointee::mirror : Pointee::host_array;
  target.require_fit(field, pointee);
  const Blocks range{blocks, field};
  ndcopy_view view;
  const ndcopy_status status = ndcopy_field_access(access, &view, field.handle, location, intent,
                                                   stream_of(stream), range.get());
  if (status == NDCOPY_OK) target.set(field, pointee, view, range.start());
  return status;
}

ndcopy_status get(const Chunk& chunk, const Field& field, Target target) {
  ndcopy_view view;
  const ndcopy_status status =
      ndcopy_chunk_view(&view, chunk.handle, opened(field.handle, "field"));
  if (status != NDCOPY_OK) return status;
  target.require_fit(field, Pointee::mirror);
  target.set(field, Pointee::mirror, view, chunk.offset);
  return status;
}

ndcopy_status view_block(const Field& field, Target target, int intent, int block) {
  ndcopy_field* const handle = opened(field.handle, "field");
  target.require_fit(field, Pointee::host_block);
  const int blocks[] = {block, block};
  ndcopy_view view;
  const ndcopy_status status =
      ndcopy_field_block_view(&view, handle, intent, Blocks{blocks, field}.start());
  if (status == NDCOPY_OK) target.set(field, Pointee::host_block, view, 0);
  return status;
}

ndcopy_status get_mapped(const Field& field, Target target, int intent, StreamArgument stream,
                         const int* blocks, ndcopy_access** access) {
  ndcopy_field* const handle = opened(field.handle, "field");
  target.require_fit(field, Pointee::host_array);
  const Blocks range{blocks, field};
  ndcopy_view view;
  ndcopy_status status = ndcopy_field_mapped_view(&view, handle, range.get());
  void* mirror = nullptr;
  if (status == NDCOPY_OK) {
    status = get(field, {nullptr, &mirror}, NDCOPY_ON_DEVICE, intent, stream, blocks, access);
  }
  if (status == NDCOPY_OK) target.set(field, Pointee::host_array, view, range.start());
  return status;
}

Target target_of(CFI_cdesc_t* pointer) { return {pointer, nullptr}; }
Target target_of(void** address) { return {nullptr, address}; }

}  // namespace

extern "C" {

// A compiler checks the interfaces of one binding name against each other, so each type has its
// own. NOLINTBEGIN(bugprone-macro-parentheses): `Array` is a type
#define NDCOPY_GETTERS(suffix, Array)                                                           \
  NDCOPY_API void ndcopy_fortran_field_##suffix(                                                \
      const Field* field, Array* array, const int* location, const int* intent,                 \
      StreamArgument stream, const int* blocks, ndcopy_access** access, int* stat,              \
      CFI_cdesc_t* errmsg) {                                                                    \
    run(stat, errmsg, [&] {                                                                     \
      return get(*field, target_of(array), *location, *intent, stream, blocks, access);         \
    });                                                                                         \
  }                                                                                             \
  NDCOPY_API void ndcopy_fortran_mapped_##suffix(                                               \
      const Field* field, Array* array, const int* intent, StreamArgument stream,               \
      const int* blocks, ndcopy_access** access, int* stat, CFI_cdesc_t* errmsg) {              \
    run(stat, errmsg,                                                                           \
        [&] { return get_mapped(*field, target_of(array), *intent, stream, blocks, access); }); \
  }                                                                                             \
  NDCOPY_API void ndcopy_fortran_block_##suffix(const Field* field, Array* array,               \
                                                const int* intent, const int* block, int* stat, \
                                                CFI_cdesc_t* errmsg) {                          \
    run(stat, errmsg, [&] { return view_block(*field, target_of(array), *intent, *block); });   \
  }                                                                                             \
  NDCOPY_API void ndcopy_fortran_chunk_##suffix(const Chunk* chunk, const Field* field,         \
                                                Array* array, int* stat, CFI_cdesc_t* errmsg) { \
    run(stat, errmsg, [&] { return get(*chunk, *field, target_of(array)); });                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

NDCOPY_GETTERS(i32, CFI_cdesc_t)
NDCOPY_GETTERS(i64, CFI_cdesc_t)
NDCOPY_GETTERS(f32, CFI_cdesc_t)
NDCOPY_GETTERS(f64, CFI_cdesc_t)
NDCOPY_GETTERS(c64, CFI_cdesc_t)
NDCOPY_GETTERS(c128, CFI_cdesc_t)
NDCOPY_GETTERS(bool, CFI_cdesc_t)
NDCOPY_GETTERS(logical, CFI_cdesc_t)
NDCOPY_GETTERS(address, void*)

NDCOPY_API void ndcopy_fortran_access_release(ndcopy_access** access, int* stat,
                                              CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return ndcopy_access_release(std::exchange(*access, nullptr)); });
}

}  // extern "C"

}  // namespace ndcopy::fortran
