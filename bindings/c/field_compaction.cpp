// Gathers and scatters the columns of fields that a mask selects.
#include <span>

#include "field_handle.hpp"
#include "ndcopy/compaction.hpp"

namespace nd = ndcopy;
using nd::c::guarded;
using nd::c::location_from;
using nd::c::object_of;
using nd::c::required;
using nd::c::stream_from;

template <>
struct nd::c::Object<ndcopy_compaction> {
  nd::Compaction compaction;
};

namespace {

nd::CompactionOptions options_from(const ndcopy_compaction_options* options) {
  nd::CompactionOptions result;
  if (options == nullptr) return result;
  const ndcopy_compaction_options given = nd::c::read_struct(options, "options");
  result.columns_per_block = given.columns_per_block;
  if (given.columns != nullptr) result.columns = *given.columns;
  result.blocks = nd::c::slice_from(given.blocks);
  if (given.has_column_axis != 0) result.column_axis = given.column_axis;
  return result;
}

std::vector<nd::FieldPair> pairs_from(size_t count, ndcopy_field* const* dst,
                                      ndcopy_field* const* src) {
  std::vector<nd::FieldPair> pairs;
  for (ndcopy_field* const written : std::span{&required(dst, "fields"), count}) {
    const ndcopy_field* const read = (&required(src, "fields"))[pairs.size()];
    pairs.push_back({object_of(written, "fields[k]").field, object_of(read, "fields[k]").field});
  }
  return pairs;
}

}  // namespace

ndcopy_status ndcopy_compaction_create(ndcopy_compaction** compaction, const ndcopy_field* mask,
                                       const ndcopy_compaction_options* options) {
  return guarded([&] {
    auto& result = required(compaction, "compaction");
    const nd::Compaction made{object_of(mask, "mask").field, options_from(options)};
    result = nd::c::make_handle<ndcopy_compaction>({made}).release();
  });
}

void ndcopy_compaction_destroy(ndcopy_compaction* compaction) { nd::c::take_object(compaction); }

int64_t ndcopy_compaction_count(const ndcopy_compaction* compaction) {
  const auto* const found = nd::c::find_object(compaction);
  return found != nullptr ? found->compaction.count() : 0;
}

int64_t ndcopy_compaction_columns_per_block(const ndcopy_compaction* compaction) {
  const auto* const found = nd::c::find_object(compaction);
  return found != nullptr ? found->compaction.columns_per_block() : 0;
}

int64_t ndcopy_compaction_blocks(const ndcopy_compaction* compaction) {
  const auto* const found = nd::c::find_object(compaction);
  return found != nullptr ? found->compaction.blocks() : 0;
}

ndcopy_status ndcopy_compaction_make_dense(ndcopy_field** dense,
                                           const ndcopy_compaction* compaction,
                                           const ndcopy_field* full) {
  return guarded([&] {
    auto& result = required(dense, "dense");
    const auto& origin = object_of(full, "full");
    result = nd::c::handle_like(
        object_of(compaction, "compaction").compaction.make_dense(origin.field), origin);
  });
}

ndcopy_status ndcopy_compaction_gather(const ndcopy_compaction* compaction, size_t count,
                                       ndcopy_field* const* dense, ndcopy_field* const* full,
                                       ndcopy_location location) {
  return guarded([&] {
    const nd::Compaction& used = object_of(compaction, "compaction").compaction;
    used.gather(pairs_from(count, dense, full), location_from(location));
  });
}

ndcopy_status ndcopy_compaction_scatter(const ndcopy_compaction* compaction, size_t count,
                                        ndcopy_field* const* full, ndcopy_field* const* dense,
                                        ndcopy_location location) {
  return guarded([&] {
    const nd::Compaction& used = object_of(compaction, "compaction").compaction;
    used.scatter(pairs_from(count, full, dense), location_from(location));
  });
}

ndcopy_status ndcopy_compaction_gather_async(const ndcopy_compaction* compaction, size_t count,
                                             ndcopy_field* const* dense, ndcopy_field* const* full,
                                             ndcopy_location location,
                                             const ndcopy_stream* stream) {
  return guarded([&] {
    const nd::Compaction& used = object_of(compaction, "compaction").compaction;
    used.gather_async(pairs_from(count, dense, full), location_from(location), stream_from(stream));
  });
}

ndcopy_status ndcopy_compaction_scatter_async(const ndcopy_compaction* compaction, size_t count,
                                              ndcopy_field* const* full, ndcopy_field* const* dense,
                                              ndcopy_location location,
                                              const ndcopy_stream* stream) {
  return guarded([&] {
    const nd::Compaction& used = object_of(compaction, "compaction").compaction;
    used.scatter_async(pairs_from(count, full, dense), location_from(location),
                       stream_from(stream));
  });
}
