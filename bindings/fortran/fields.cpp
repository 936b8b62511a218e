// The procedures of the module `ndcopy_fields` that make, control and close a field. They turn
// Fortran's bounds into the extents and blocks of field.h.
#include <algorithm>

#include "field_types.hpp"

namespace ndcopy::fortran {
namespace {

Axes lower_bounds(const CFI_cdesc_t* lbounds, int64_t rank) {
  if (rank < 1 || rank > CFI_MAX_RANK) {
    refuse(NDCOPY_INVALID_ARGUMENT, "a field of rank {}; give it 1 to 15 dimensions", rank);
  }
  if (lbounds != nullptr && length_of(*lbounds) != rank) {
    refuse(NDCOPY_INVALID_ARGUMENT, "lbounds has {} entries for rank {}; give one a dimension",
           length_of(*lbounds), rank);
  }
  Axes lower{};
  for (int k = 0; k < rank; ++k) lower[k] = lbounds != nullptr ? entry<int>(*lbounds, k) : 1;
  return lower;
}

/// Completes a field that has its rank and bounds. `create` takes the options of the C interface.
template <class Create>
ndcopy_status open(Field& field, const CFI_cdesc_t& host, const CFI_cdesc_t* mirror_mold,
                   const CFI_cdesc_t* permute, const FieldOptions* given, const Create& create) {
  const auto rank = static_cast<int>(field.rank);
  const CFI_cdesc_t& mirror = mirror_mold != nullptr ? *mirror_mold : host;
  require_assignable(mirror, host);
  if (host.elem_len == 0) {
    refuse(NDCOPY_INVALID_ARGUMENT, "the elements have no bytes; give them a length");
  }
  field.codes = {host.type, mirror.type};
  field.sizes = {static_cast<int64_t>(host.elem_len), static_cast<int64_t>(mirror.elem_len)};
  field.mirror_axes = axes_of(permute, rank);
  Axes slowest_first{};
  std::reverse_copy(field.mirror_axes.begin(), field.mirror_axes.begin() + rank,
                    slowest_first.begin());
  const ndcopy_field_options options{
      .struct_size = sizeof(options),
      .mirror_dtype = mirror_mold != nullptr ? scalar_of(mirror, "mirror's mold").dtype : 0,
      .mirror_axes = slowest_first.data(),
      .has_block_axis = 1,
      .block_axis = rank - 1,
      .pinned = given != nullptr && given->pinned,
      .pooled = given != nullptr && given->pooled,
      .mapping = given != nullptr ? given->mapping : ndcopy_mapping{NDCOPY_MAPPING_NONE}};
  return create(&options);
}

/// Sets the rank, the lower bounds and the extents.
void set_bounds(Field& field, const CFI_cdesc_t& ubounds, const CFI_cdesc_t* lbounds) {
  field.rank = length_of(ubounds);
  field.lower = lower_bounds(lbounds, field.rank);
  for (int k = 0; k < field.rank; ++k) {
    field.extents[k] = std::max<int64_t>(entry<int>(ubounds, k) - field.lower[k] + 1, 0);
  }
}

/// The member has the indices from `first` to `last` of a dimension, or lacks the dimension if
/// `last` is null. `member` may be the same variable as `whole`.
ndcopy_status take_member(Field& member, const Field& whole, int dim, int first, const int* last,
                          const CFI_cdesc_t* lbounds) {
  Field made = whole;
  ndcopy_field* const parent = opened(made.handle, "parent");
  member = {};
  if (dim < 1 || dim >= made.rank) {
    refuse(NDCOPY_OUT_OF_BOUNDS,
           "dim is {} for a field of rank {}; name a dimension other than the last, which has the "
           "blocks",
           dim, made.rank);
  }
  const int axis = dim - 1;
  const int64_t lower = made.lower[axis];
  const int64_t count = last != nullptr ? std::max<int64_t>(int64_t{*last} - first + 1, 0) : 1;
  const int64_t start = count > 0 ? first - lower : 0;
  if (start < 0 || start + count > made.extents[axis]) {
    refuse(NDCOPY_OUT_OF_BOUNDS, "indices {} to {} are not all within dimension {}, {} to {}",
           first, first + count - 1, dim, lower, lower + made.extents[axis] - 1);
  }
  made.lower[axis] = first;
  made.extents[axis] = count;
  if (last == nullptr) remove_dimension(made, axis);
  if (lbounds != nullptr) made.lower = lower_bounds(lbounds, made.rank);
  const ndcopy_status status =
      last != nullptr ? ndcopy_field_member_range(&made.handle, parent, axis, start, start + count)
                      : ndcopy_field_member(&made.handle, parent, axis, start);
  if (status == NDCOPY_OK) member = made;
  return status;
}

ndcopy_status resize(Field& field, const CFI_cdesc_t& ubounds, const CFI_cdesc_t* lbounds) {
  Field resized = field;
  set_bounds(resized, ubounds, lbounds);
  const auto call = [&] {
    return ndcopy_field_resize(field.handle, static_cast<int>(resized.rank),
                               resized.extents.data());
  };
  void* const object = c::require_live(opened(field.handle, "field"), "field");
  const auto is_kept = [&](const Axes& old, const Axes& now) {
    return std::equal(old.begin(), old.begin() + field.rank, now.begin());
  };
  if (is_kept(field.lower, resized.lower) && is_kept(field.extents, resized.extents)) return call();
  // Copies of the variable have the old bounds, so the field gets a handle that they lack.
  resized.handle = static_cast<ndcopy_field*>(c::add_entry(object));
  const ndcopy_status status = call();
  if (status == NDCOPY_OK) std::swap(field, resized);
  c::remove_entry(resized.handle);
  return status;
}

ndcopy_status close_with(decltype(ndcopy_field_close)* close, Field& field) {
  if (field.handle == nullptr) return NDCOPY_OK;
  const ndcopy_status status = close(field.handle);
  if (status != NDCOPY_OK) return status;
  ndcopy_field_destroy(field.handle);
  field = {};
  return status;
}

/// Sets each entry of an optional list of default integers to `bound(k)`.
void write_bounds(const CFI_cdesc_t* list, const auto& bound) {
  for (int64_t k = 0; list != nullptr && k < length_of(*list); ++k) {
    const_cast<int&>(entry<int>(*list, k)) = static_cast<int>(bound(k));
  }
}

}  // namespace

extern "C" {

NDCOPY_API void ndcopy_fortran_field_create(Field* field, const ndcopy_device* const* device,
                                            const CFI_cdesc_t* mold, const CFI_cdesc_t* ubounds,
                                            const CFI_cdesc_t* lbounds,
                                            const CFI_cdesc_t* mirror_mold,
                                            const CFI_cdesc_t* permute, const FieldOptions* options,
                                            int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *field = {};
    set_bounds(*field, *ubounds, lbounds);
    return open(*field, *mold, mirror_mold, permute, options, [&](const auto* converted) {
      return ndcopy_field_create(&field->handle, *device, scalar_of(*mold, "mold").dtype,
                                 static_cast<int>(field->rank), field->extents.data(),
                                 NDCOPY_COLUMN_MAJOR, converted);
    });
  });
}

NDCOPY_API void ndcopy_fortran_field_wrap(Field* field, const ndcopy_device* const* device,
                                          const CFI_cdesc_t* array, const CFI_cdesc_t* lbounds,
                                          const CFI_cdesc_t* mirror_mold,
                                          const CFI_cdesc_t* permute, const FieldOptions* options,
                                          int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *field = {};
    const ndcopy_view view = view_of(*array, "array");
    field->rank = view.rank;
    field->lower = lower_bounds(lbounds, view.rank);
    for (int k = 0; k < view.rank; ++k) {
      field->extents[k] = view.extents[k];
      field->ragged |= view.byte_strides[k] % ndcopy_dtype_size(view.dtype);
    }
    return open(*field, *array, mirror_mold, permute, options, [&](const auto* converted) {
      return ndcopy_field_wrap(&field->handle, *device, &view, converted);
    });
  });
}

NDCOPY_API void ndcopy_fortran_field_member(Field* member, const Field* parent, const int* dim,
                                            const int* index, const CFI_cdesc_t* lbounds, int* stat,
                                            CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return take_member(*member, *parent, *dim, *index, nullptr, lbounds); });
}

NDCOPY_API void ndcopy_fortran_field_member_range(Field* member, const Field* parent,
                                                  const int* dim, const int* first, const int* last,
                                                  const CFI_cdesc_t* lbounds, int* stat,
                                                  CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return take_member(*member, *parent, *dim, *first, last, lbounds); });
}

NDCOPY_API void ndcopy_fortran_field_clone(Field* clone, const Field* field, const int* location,
                                           int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    Field made = *field;
    *clone = {};
    made.ragged = 0;
    const ndcopy_status status =
        ndcopy_field_clone(&made.handle, opened(made.handle, "field"), *location);
    if (status == NDCOPY_OK) *clone = made;
    return status;
  });
}

NDCOPY_API void ndcopy_fortran_field_resize(Field* field, const CFI_cdesc_t* ubounds,
                                            const CFI_cdesc_t* lbounds, int* stat,
                                            CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return resize(*field, *ubounds, lbounds); });
}

NDCOPY_API void ndcopy_fortran_field_close(Field* field, int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return close_with(ndcopy_field_close, *field); });
}

NDCOPY_API void ndcopy_fortran_field_close_discarding(Field* field, int* stat,
                                                      CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return close_with(ndcopy_field_close_discarding, *field); });
}

NDCOPY_API void ndcopy_fortran_field_force(const Field* field, const int* location,
                                           StreamArgument stream, const int* blocks, int* stat,
                                           CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    ndcopy_field* const handle = opened(field->handle, "field");
    return ndcopy_field_force(handle, *location, stream_of(stream), Blocks{blocks, *field}.get());
  });
}

NDCOPY_API void ndcopy_fortran_field_discard(const Field* field, const int* location,
                                             const int* blocks, int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    ndcopy_field* const handle = opened(field->handle, "field");
    return ndcopy_field_discard(handle, *location, Blocks{blocks, *field}.get());
  });
}

NDCOPY_API bool ndcopy_fortran_field_is_fresh(const Field* field, const int* location,
                                              const int* blocks, int* stat, CFI_cdesc_t* errmsg) {
  bool fresh = false;
  run(stat, errmsg, [&] {
    const ndcopy_field* const handle = opened(field->handle, "field");
    return ndcopy_field_is_fresh(&fresh, handle, *location, Blocks{blocks, *field}.get());
  });
  return fresh;
}

NDCOPY_API void ndcopy_fortran_field_bounds(const Field* field, const CFI_cdesc_t* lbounds,
                                            const CFI_cdesc_t* ubounds, int* stat,
                                            CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    c::require_live(opened(field->handle, "field"), "field");
    for (const CFI_cdesc_t* list : {lbounds, ubounds}) {
      if (list == nullptr || length_of(*list) == field->rank) continue;
      refuse(NDCOPY_SHAPE_MISMATCH,
             "a list of bounds has {} entries for rank {}; give one a dimension", length_of(*list),
             field->rank);
    }
    write_bounds(lbounds, [&](int64_t k) { return field->lower[k]; });
    write_bounds(ubounds, [&](int64_t k) { return field->lower[k] + field->extents[k] - 1; });
    return NDCOPY_OK;
  });
}

NDCOPY_API void ndcopy_fortran_field_totals(Sums* sums) {
  run(nullptr, nullptr, [&] {
    ndcopy_field_total_counts found{};
    const ndcopy_status status = ndcopy_field_totals(&found);
    *sums = {{found.fields, found.peak_fields, found.host_bytes, found.peak_host_bytes,
              found.device_bytes, found.peak_device_bytes, found.transfers_to_device,
              found.transfers_to_host, found.bytes_to_device, found.bytes_to_host},
             {}};
    return status;
  });
}

NDCOPY_API void ndcopy_fortran_field_fill(const Field* field, const CFI_cdesc_t* value, int* stat,
                                          CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    ndcopy_field* const handle = opened(field->handle, "field");
    CFI_cdesc_t host{};
    host.type = static_cast<CFI_type_t>(field->codes[0]);
    host.elem_len = field->sizes[0];
    require_assignable(host, *value);
    return ndcopy_field_fill(handle, value->base_addr, scalar_of(*value, "value").dtype);
  });
}

NDCOPY_API void ndcopy_fortran_field_prefetch(const Field* field, const int* location,
                                              StreamArgument stream, const int* blocks, int* stat,
                                              CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    const ndcopy_field* const handle = opened(field->handle, "field");
    return ndcopy_field_prefetch(handle, *location, stream_of(stream),
                                 Blocks{blocks, *field}.get());
  });
}

NDCOPY_API void ndcopy_fortran_field_drop_mirror(const Field* field, int* stat,
                                                 CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] { return ndcopy_field_drop_mirror(opened(field->handle, "field")); });
}

NDCOPY_API void ndcopy_fortran_field_statistics(Counts* counts, const Field* field, int* stat,
                                                CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    ndcopy_field_counts found{};
    const ndcopy_status status = ndcopy_field_statistics(&found, opened(field->handle, "field"));
    *counts = {{found.transfers_to_device, found.transfers_to_host, found.bytes_to_device,
                found.bytes_to_host},
               {found.seconds_to_device, found.seconds_to_host},
               {found.host_bytes, found.device_bytes}};
    return status;
  });
}

}  // extern "C"

}  // namespace ndcopy::fortran
