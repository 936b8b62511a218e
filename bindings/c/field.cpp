// Fields, their accesses and their groups.
#include "field_handle.hpp"
#include "view.hpp"

namespace nd = ndcopy;
using nd::c::guarded;
using nd::c::intent_from;
using nd::c::location_from;
using nd::c::make_handle;
using nd::c::Object;
using nd::c::object_of;
using nd::c::required;
using nd::c::slice_from;
using nd::c::stream_from;

/// At most one of the two.
template <>
struct nd::c::Object<ndcopy_access> {
  std::optional<nd::ReadAccess> read;
  std::optional<nd::WriteAccess> write;
};

template <>
struct nd::c::Object<ndcopy_field_group> {
  nd::FieldGroup group;
};

namespace {

nd::FieldOptions options_from(const ndcopy_field_options* options, int rank) {
  nd::FieldOptions result;
  if (options == nullptr) return result;
  const ndcopy_field_options given = nd::c::read_struct(options, "options");
  if (given.mirror_dtype != 0) result.mirror_dtype = nd::c::dtype_from(given.mirror_dtype);
  if (given.mirror_axes != nullptr) {
    result.mirror_axes = nd::c::indices_from(rank, given.mirror_axes, "mirror_axes");
  }
  if (given.has_block_axis != 0) result.block_axis = given.block_axis;
  result.pinned = given.pinned != 0;
  result.pooled = given.pooled != 0;
  if (given.mapping < NDCOPY_MAPPING_NONE || given.mapping > NDCOPY_MAPPING_OPENMP) {
    nd::c::refuse_value("the mapping", given.mapping, "use one like NDCOPY_MAPPING_OPENACC");
  }
  result.mapping = static_cast<nd::Mapping>(given.mapping);
  return result;
}

template <class Make>
ndcopy_status make_field(ndcopy_field** field, const ndcopy_device* device, const Make& make) {
  return guarded([&] {
    auto& result = required(field, "field");
    nd::Field made = make(required(device, "device").device);
    ndcopy_view empty;
    nd::c::write_view(&empty, sizeof(empty), {nullptr, made.dtype(), {0}});
    result = make_handle<ndcopy_field>({std::move(made), nd::c::handle_of({}), device, empty.dtype})
                 .release();
  });
}

ndcopy_status make_member(ndcopy_field** member, ndcopy_field* parent, int axis,
                          nd::Slice indices) {
  return guarded([&] {
    auto& result = required(member, "member");
    auto& whole = object_of(parent, "parent");
    result = nd::c::handle_like(whole.field.member(axis, indices), whole);
  });
}

nd::ConstView take(Object<ndcopy_access>& access, nd::Field& field, nd::Location location,
                   nd::Intent intent, const auto&... rest) {
  if (intent == nd::Intent::read) return access.read.emplace(field.read(location, rest...)).view();
  return access.write
      .emplace(intent == nd::Intent::write ? field.write(location, rest...)
                                           : field.read_write(location, rest...))
      .view();
}

uint64_t flags_of(const auto& view) {
  return (view.is_conjugated() ? NDCOPY_CONJUGATED : 0) | (view.is_negated() ? NDCOPY_NEGATED : 0) |
         (view.is_byte_swapped() ? NDCOPY_BYTE_SWAPPED : 0);
}

/// Writes a view of the host array. Its checks come before `make`, which may give up old values.
template <class Make>
ndcopy_status hand_out_host_view(ndcopy_view* view, size_t struct_size, ndcopy_field* field,
                                 const Make& make) {
  return guarded([&] {
    required(view, "view");
    const bool has_our_size = struct_size == sizeof(*view);
    if (!has_our_size) nd::c::require_struct_size(struct_size, nd::c::least_view_bytes, "view");
    auto& viewed = object_of(field, "field");
    const nd::View array = make(viewed.field);
    if (!has_our_size)
      return nd::c::write_view(view, struct_size, array, viewed.host, flags_of(array));
    // Clearing the entries past the rank, which are ignored, would take longer than all the rest.
    view->struct_size = struct_size;
    view->data = array.data();
    view->dtype = viewed.dtype;
    view->rank = array.rank();
    for (int axis = 0; axis < array.rank(); ++axis) {
      view->extents[axis] = array.extents()[axis];
      view->byte_strides[axis] = array.byte_strides()[axis];
    }
    view->device = viewed.host;
    view->flags = flags_of(array);
  });
}

}  // namespace

ndcopy_status ndcopy_field_create(ndcopy_field** field, const ndcopy_device* device,
                                  ndcopy_dtype dtype, int rank, const int64_t* extents,
                                  ndcopy_order order, const ndcopy_field_options* options) {
  return make_field(field, device, [&](nd::Device owner) {
    return nd::Field{owner, nd::c::dtype_from(dtype), nd::c::indices_from(rank, extents, "extents"),
                     nd::c::order_from(order), options_from(options, rank)};
  });
}

ndcopy_status ndcopy_field_wrap(ndcopy_field** field, const ndcopy_device* device,
                                const ndcopy_view* array, const ndcopy_field_options* options) {
  return make_field(field, device, [&](nd::Device owner) {
    const nd::View host = nd::c::view_from(array, "array");
    return nd::Field::wrap(owner, host, options_from(options, host.rank()));
  });
}

ndcopy_status ndcopy_field_member(ndcopy_field** member, ndcopy_field* parent, int axis,
                                  int64_t index) {
  return make_member(member, parent, axis, index);
}

ndcopy_status ndcopy_field_member_range(ndcopy_field** member, ndcopy_field* parent, int axis,
                                        int64_t start, int64_t stop) {
  return make_member(member, parent, axis, nd::range(start, stop));
}

ndcopy_status ndcopy_field_clone(ndcopy_field** clone, const ndcopy_field* field,
                                 ndcopy_location location) {
  return guarded([&] {
    auto& result = required(clone, "clone");
    const auto& original = object_of(field, "field");
    result = nd::c::handle_like(original.field.clone(location_from(location)), original);
  });
}

ndcopy_status ndcopy_field_resize(ndcopy_field* field, int rank, const int64_t* extents) {
  return guarded([&] {
    object_of(field, "field").field.resize(nd::c::indices_from(rank, extents, "extents"));
  });
}

ndcopy_status ndcopy_field_close_discarding(ndcopy_field* field) {
  return guarded([&] { object_of(field, "field").field.close_discarding(); });
}

ndcopy_status ndcopy_field_close(ndcopy_field* field) {
  return guarded([&] { object_of(field, "field").field.close(); });
}

void ndcopy_field_destroy(ndcopy_field* field) { nd::c::take_object(field); }

ndcopy_status ndcopy_field_fill(ndcopy_field* field, const void* value, ndcopy_dtype dtype) {
  return guarded([&] {
    if (value == nullptr) nd::c::refuse_null("value");
    object_of(field, "field").field.fill(value, nd::c::dtype_from(dtype));
  });
}

ndcopy_status ndcopy_field_prefetch(const ndcopy_field* field, ndcopy_location location,
                                    const ndcopy_stream* stream, const ndcopy_blocks* blocks) {
  return guarded([&] {
    object_of(field, "field")
        .field.prefetch(location_from(location), stream_from(stream), slice_from(blocks));
  });
}

ndcopy_status ndcopy_field_force(ndcopy_field* field, ndcopy_location location,
                                 const ndcopy_stream* stream, const ndcopy_blocks* blocks) {
  return guarded([&] {
    nd::Field& forced = object_of(field, "field").field;
    const nd::Location to = location_from(location);
    stream != nullptr ? forced.force(to, stream_from(stream), slice_from(blocks))
                      : forced.force(to, slice_from(blocks));
  });
}

ndcopy_status ndcopy_field_discard(ndcopy_field* field, ndcopy_location location,
                                   const ndcopy_blocks* blocks) {
  return guarded([&] {
    object_of(field, "field").field.discard(location_from(location), slice_from(blocks));
  });
}

ndcopy_status ndcopy_field_drop_mirror(ndcopy_field* field) {
  return guarded([&] { object_of(field, "field").field.drop_mirror(); });
}

ndcopy_status ndcopy_field_is_fresh(bool* fresh, const ndcopy_field* field,
                                    ndcopy_location location, const ndcopy_blocks* blocks) {
  return guarded([&] {
    bool& result = required(fresh, "fresh");
    result = object_of(field, "field").field.is_fresh(location_from(location), slice_from(blocks));
  });
}

size_t ndcopy_release_field_pool() {
  size_t bytes = 0;
  // This fails only if there is no memory to make the pool, which then holds nothing.
  guarded([&] { bytes = nd::release_field_pool(); });
  return bytes;
}

template <>
inline constexpr bool nd::c::is_unpadded<ndcopy_field_counts> =
    sizeof(ndcopy_field_counts) == sizeof(size_t) + 6 * sizeof(int64_t) + 2 * sizeof(double);

ndcopy_status ndcopy_field_statistics_sized(ndcopy_field_counts* counts, size_t struct_size,
                                            const ndcopy_field* field) {
  return guarded([&] {
    const auto [up, down, host_bytes, device_bytes] = object_of(field, "field").field.statistics();
    nd::c::write_struct(counts, struct_size,
                        {sizeof(*counts), up.count, down.count, up.bytes, down.bytes, up.seconds,
                         down.seconds, host_bytes, device_bytes},
                        "counts");
  });
}

ndcopy_status ndcopy_field_shape_of_sized(ndcopy_field_shape* shape, size_t struct_size,
                                          const ndcopy_field* field) {
  return guarded([&] {
    const nd::Field& asked = object_of(field, "field").field;
    ndcopy_field_shape found{sizeof(found), asked.extents().size(), asked.block_axis(), {}};
    std::ranges::copy(asked.extents(), found.extents);
    nd::c::write_struct(shape, struct_size, found, "shape");
  });
}

ndcopy_status ndcopy_field_totals_sized(ndcopy_field_total_counts* totals, size_t struct_size) {
  return guarded([&] {
    const nd::FieldTotals found = nd::field_totals();
    nd::c::write_struct(totals, struct_size,
                        {.struct_size = sizeof(*totals),
                         .fields = found.fields,
                         .peak_fields = found.peak_fields,
                         .host_bytes = found.host_bytes,
                         .peak_host_bytes = found.peak_host_bytes,
                         .device_bytes = found.device_bytes,
                         .peak_device_bytes = found.peak_device_bytes,
                         .transfers_to_device = found.transfers_to_device,
                         .transfers_to_host = found.transfers_to_host,
                         .bytes_to_device = found.bytes_to_device,
                         .bytes_to_host = found.bytes_to_host},
                        "totals");
  });
}

ndcopy_status ndcopy_field_block_view_sized(ndcopy_view* view, size_t struct_size,
                                            ndcopy_field* field, ndcopy_intent intent,
                                            int64_t block) {
  return hand_out_host_view(view, struct_size, field, [&](nd::Field& viewed) {
    return viewed.block_view(intent_from(intent), block);
  });
}

ndcopy_status ndcopy_field_mapped_view_sized(ndcopy_view* view, size_t struct_size,
                                             ndcopy_field* field, const ndcopy_blocks* blocks) {
  return hand_out_host_view(view, struct_size, field, [&](nd::Field& viewed) {
    return viewed.mapped_view(slice_from(blocks));
  });
}

ndcopy_status ndcopy_field_access_sized(ndcopy_access** access, ndcopy_view* view,
                                        size_t struct_size, ndcopy_field* field,
                                        ndcopy_location location, ndcopy_intent intent,
                                        const ndcopy_stream* stream, const ndcopy_blocks* blocks) {
  return guarded([&] {
    // All that can fail comes first, as a write gives up the old values.
    required(view, "view");
    nd::c::require_struct_size(struct_size, nd::c::least_view_bytes, "view");
    if (stream != nullptr) required(access, "access");
    auto& accessed = object_of(field, "field");
    const nd::Location side = location_from(location);
    const nd::Intent use = intent_from(intent);
    const auto hand_out = [&](const nd::ConstView& array) {
      nd::c::write_view(view, struct_size, array,
                        side == nd::on_host ? accessed.host : accessed.device, flags_of(array));
    };
    if (access == nullptr) {
      return hand_out(accessed.field.access_unheld(side, use, slice_from(blocks)));
    }
    auto handle = make_handle<ndcopy_access>({});
    auto& kept = object_of(handle.get(), "access");
    hand_out(stream != nullptr
                 ? take(kept, accessed.field, side, use, stream_from(stream), slice_from(blocks))
                 : take(kept, accessed.field, side, use, slice_from(blocks)));
    *access = handle.release();
  });
}

void* ndcopy_access_native(const ndcopy_access* access) {
  const auto* const found = nd::c::find_object(access);
  if (found != nullptr && found->read) return found->read->native();
  return found != nullptr && found->write ? found->write->native() : nullptr;
}

size_t ndcopy_access_native_offset(const ndcopy_access* access) {
  const auto* const found = nd::c::find_object(access);
  if (found != nullptr && found->read) return found->read->native_offset();
  return found != nullptr && found->write ? found->write->native_offset() : 0;
}

ndcopy_status ndcopy_access_release(ndcopy_access* access) {
  if (access == nullptr) return NDCOPY_OK;
  return guarded([&] {
    const auto owned = nd::c::take_object(access);
    if (!owned) nd::c::refuse_ended("access");
    if (owned->read) owned->read->release();
    if (owned->write) owned->write->release();
  });
}

ndcopy_status ndcopy_field_group_create(ndcopy_field_group** group, size_t count,
                                        ndcopy_field* const* fields) {
  return guarded([&] {
    auto& result = required(group, "group");
    std::vector<std::reference_wrapper<const nd::Field>> members;
    for (ndcopy_field* field : std::span{&required(fields, "fields"), count}) {
      members.emplace_back(object_of(field, "fields[k]").field);
    }
    result = make_handle<ndcopy_field_group>({nd::FieldGroup{members}}).release();
  });
}

ndcopy_status ndcopy_field_group_prefetch(const ndcopy_field_group* group, ndcopy_location location,
                                          const ndcopy_stream* stream,
                                          const ndcopy_blocks* blocks) {
  return guarded([&] {
    object_of(group, "group")
        .group.prefetch(location_from(location), stream_from(stream), slice_from(blocks));
  });
}

ndcopy_status ndcopy_field_group_fetch(const ndcopy_field_group* group, ndcopy_location location,
                                       const ndcopy_blocks* blocks) {
  return guarded(
      [&] { object_of(group, "group").group.fetch(location_from(location), slice_from(blocks)); });
}

void ndcopy_field_group_destroy(ndcopy_field_group* group) { nd::c::take_object(group); }
