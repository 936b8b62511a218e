// The procedures of the module `ndcopy_fields` that take several fields: those of groups, loops and
// compactions.
#include <vector>

#include "field_types.hpp"

namespace ndcopy::fortran {
namespace {

std::vector<ndcopy_field*> handles_of(const CFI_cdesc_t& fields) {
  std::vector<ndcopy_field*> handles(length_of(fields));
  if (handles.empty()) refuse(NDCOPY_INVALID_ARGUMENT, "there is no field; name one");
  for (size_t k = 0; k < handles.size(); ++k) {
    handles[k] = opened(entry<Field>(fields, k).handle, "field");
  }
  return handles;
}

/// Calls one of C's four functions that move columns. Only the async ones take a `stream`.
ndcopy_status move_columns(const auto& move, const ndcopy_compaction* compaction,
                           const CFI_cdesc_t& dst, const CFI_cdesc_t& src, int location,
                           const auto&... stream) {
  const std::vector<ndcopy_field*> written = handles_of(dst);
  const std::vector<ndcopy_field*> read = handles_of(src);
  if (written.size() != read.size()) {
    refuse(NDCOPY_INVALID_ARGUMENT, "{} fields to write and {} to read; give them in pairs",
           written.size(), read.size());
  }
  return move(opened(compaction, "compaction"), written.size(), written.data(), read.data(),
              location, stream_of(stream)...);
}

int64_t ask_compaction(decltype(ndcopy_compaction_count)* ask,
                       const ndcopy_compaction* compaction) {
  ndcopy_fortran_stop_if_ended(compaction, "compaction");
  return ask(compaction);
}

}  // namespace

extern "C" {

NDCOPY_API void ndcopy_fortran_group_create(Group* group, const CFI_cdesc_t* fields, int* stat,
                                            CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *group = {};
    const std::vector<ndcopy_field*> handles = handles_of(*fields);
    const auto& first = entry<Field>(*fields, 0);
    *group = {nullptr, first.lower[first.rank - 1], first.extents[first.rank - 1]};
    return ndcopy_field_group_create(&group->handle, handles.size(), handles.data());
  });
}

NDCOPY_API void ndcopy_fortran_group_prefetch(const Group* group, const int* location,
                                              StreamArgument stream, const int* blocks, int* stat,
                                              CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    const ndcopy_field_group* const handle = opened(group->handle, "group");
    return ndcopy_field_group_prefetch(handle, *location, stream_of(stream),
                                       Blocks{blocks, *group}.get());
  });
}

NDCOPY_API void ndcopy_fortran_group_fetch(const Group* group, const int* location,
                                           const int* blocks, int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    const ndcopy_field_group* const handle = opened(group->handle, "group");
    return ndcopy_field_group_fetch(handle, *location, Blocks{blocks, *group}.get());
  });
}

NDCOPY_API void ndcopy_fortran_group_destroy(Group* group) {
  ndcopy_fortran_stop_if_ended(group->handle, "group");
  ndcopy_field_group_destroy(std::exchange(group->handle, nullptr));
}

NDCOPY_API void ndcopy_fortran_loop_create(ndcopy_chunk_loop** loop, const CFI_cdesc_t* fields,
                                           const CFI_cdesc_t* intents, const int* blocks,
                                           const int* slots, int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *loop = nullptr;
    const std::vector<ndcopy_field*> handles = handles_of(*fields);
    std::vector<ndcopy_intent> uses(length_of(*intents));
    if (uses.size() != handles.size()) {
      refuse(NDCOPY_INVALID_ARGUMENT, "{} intents for {} fields; give one a field", uses.size(),
             handles.size());
    }
    for (size_t k = 0; k < uses.size(); ++k) uses[k] = entry<int>(*intents, k);
    const ndcopy_chunk_options options{sizeof(options), blocks != nullptr ? *blocks : 0,
                                       slots != nullptr ? *slots : 0};
    return ndcopy_chunk_loop_create(loop, handles.size(), handles.data(), uses.data(), &options);
  });
}

NDCOPY_API void ndcopy_fortran_loop_run(const ndcopy_chunk_loop* const* loop,
                                        void (*caller)(const Chunk*, void*), void* holder,
                                        bool blocking, StreamArgument stream, int* stat,
                                        CFI_cdesc_t* errmsg) {
  std::pair call{caller, holder};
  const ndcopy_kernel kernel = [](const ndcopy_chunk* handle, ndcopy_blocks blocks,
                                  const ndcopy_stream* queue, void* user) -> ndcopy_status {
    const auto& [function, argument] = *static_cast<decltype(call)*>(user);
    const Chunk chunk{handle, queue, blocks.start, blocks.stop - blocks.start};
    function(&chunk, argument);
    return NDCOPY_OK;
  };
  run(stat, errmsg, [&] {
    return (blocking ? ndcopy_chunk_loop_run : ndcopy_chunk_loop_run_async)(
        opened(*loop, "loop"), kernel, &call, stream_of(stream));
  });
}

NDCOPY_API void ndcopy_fortran_loop_destroy(ndcopy_chunk_loop** loop) {
  ndcopy_fortran_stop_if_ended(*loop, "loop");
  ndcopy_chunk_loop_destroy(std::exchange(*loop, nullptr));
}

NDCOPY_API void ndcopy_fortran_compaction_create(ndcopy_compaction** compaction, const Field* mask,
                                                 const int* columns_per_block, const int* columns,
                                                 const int* blocks, int* stat,
                                                 CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    *compaction = nullptr;
    const ndcopy_field* const handle = opened(mask->handle, "mask");
    const Blocks range{blocks, *mask};
    const int64_t limit = columns != nullptr ? *columns : 0;
    const ndcopy_compaction_options options{
        .struct_size = sizeof(options),
        .columns_per_block = columns_per_block != nullptr ? *columns_per_block : 0,
        .columns = columns != nullptr ? &limit : nullptr,
        .blocks = range.get(),
        .has_column_axis = 1,
        .column_axis = 0};
    return ndcopy_compaction_create(compaction, handle, &options);
  });
}

NDCOPY_API int64_t ndcopy_fortran_compaction_count(const ndcopy_compaction* const* compaction) {
  return ask_compaction(ndcopy_compaction_count, *compaction);
}

NDCOPY_API int64_t
ndcopy_fortran_compaction_columns_per_block(const ndcopy_compaction* const* compaction) {
  return ask_compaction(ndcopy_compaction_columns_per_block, *compaction);
}

NDCOPY_API int64_t ndcopy_fortran_compaction_blocks(const ndcopy_compaction* const* compaction) {
  return ask_compaction(ndcopy_compaction_blocks, *compaction);
}

NDCOPY_API void ndcopy_fortran_compaction_make_dense(Field* dense,
                                                     const ndcopy_compaction* const* compaction,
                                                     const Field* full, int* stat,
                                                     CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    Field made = *full;
    *dense = {};
    const ndcopy_status status = ndcopy_compaction_make_dense(
        &made.handle, opened(*compaction, "compaction"), opened(made.handle, "field"));
    if (status != NDCOPY_OK) return status;
    ndcopy_field_shape shape{};
    ndcopy_field_shape_of(&shape, made.handle);  // This cannot fail for a field that was just made.
    if (shape.rank < made.rank) remove_dimension(made, 1);
    made.ragged = 0;
    made.lower[0] = made.lower[made.rank - 1] = 1;
    made.extents[0] = ndcopy_compaction_columns_per_block(*compaction);
    made.extents[made.rank - 1] = ndcopy_compaction_blocks(*compaction);
    *dense = made;
    return status;
  });
}

NDCOPY_API void ndcopy_fortran_compaction_gather(const ndcopy_compaction* const* compaction,
                                                 const CFI_cdesc_t* dense, const CFI_cdesc_t* full,
                                                 const int* location, int* stat,
                                                 CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    return move_columns(ndcopy_compaction_gather, *compaction, *dense, *full, *location);
  });
}

NDCOPY_API void ndcopy_fortran_compaction_scatter(const ndcopy_compaction* const* compaction,
                                                  const CFI_cdesc_t* full, const CFI_cdesc_t* dense,
                                                  const int* location, int* stat,
                                                  CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    return move_columns(ndcopy_compaction_scatter, *compaction, *full, *dense, *location);
  });
}

NDCOPY_API void ndcopy_fortran_compaction_gather_async(const ndcopy_compaction* const* compaction,
                                                       const CFI_cdesc_t* dense,
                                                       const CFI_cdesc_t* full, const int* location,
                                                       StreamArgument stream, int* stat,
                                                       CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    return move_columns(ndcopy_compaction_gather_async, *compaction, *dense, *full, *location,
                        stream);
  });
}

NDCOPY_API void ndcopy_fortran_compaction_scatter_async(const ndcopy_compaction* const* compaction,
                                                        const CFI_cdesc_t* full,
                                                        const CFI_cdesc_t* dense,
                                                        const int* location, StreamArgument stream,
                                                        int* stat, CFI_cdesc_t* errmsg) {
  run(stat, errmsg, [&] {
    return move_columns(ndcopy_compaction_scatter_async, *compaction, *full, *dense, *location,
                        stream);
  });
}

NDCOPY_API void ndcopy_fortran_compaction_destroy(ndcopy_compaction** compaction) {
  ndcopy_fortran_stop_if_ended(*compaction, "compaction");
  ndcopy_compaction_destroy(std::exchange(*compaction, nullptr));
}

}  // extern "C"

}  // namespace ndcopy::fortran
