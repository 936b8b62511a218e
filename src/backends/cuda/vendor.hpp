// The vendor layer, which lets one source make both the CUDA module and the HIP module.
//
// The shared source is written with the names of CUDA's driver. Where a call of HIP's runtime has
// the same meaning, hip/runtime.hpp gives it that name. Each vendor has its own definitions of the
// other functions, which are those below and those of devices.hpp. They work in the current context
// and throw `Failure`; the entries of `BackendTable` with the same names say what they do.
#pragma once

#if defined(NDCOPY_HIP)
#include "backends/hip/runtime.hpp"
#else
#include "backends/cuda/driver.hpp"
#endif

namespace ndcopy::detail::cuda {

inline CUstream as_stream(StreamHandle stream) { return static_cast<CUstream>(stream); }
inline CUevent as_event(EventHandle event) { return static_cast<CUevent>(event); }

void classify(const void* pointer, PointerInfo* info);
void reach_peer(ContextHandle peer, const void* data, bool* reachable);
void destroy_stream(StreamHandle stream);
void check_stream(StreamHandle stream);
void inspect_stream(StreamHandle stream, StreamInfo* info);
void record_event(StreamHandle stream, EventHandle event);
void probe_context();
void enter_context(ContextHandle context);
void leave_context(ContextHandle context);

#if !defined(NDCOPY_HIP)
void tie_to_graph(StreamHandle stream, void (*done)(void*), void* data);
void record_context_event(EventHandle event);
void current_context(ContextHandle* context);
#endif

/// The size of a launch. Each block has `block_threads` times `merged_blocks` threads.
struct Grid {
  U32 blocks;
  U32 merged_blocks;
  U32 shared_bytes;
};

/// Launches a kernel, whose only argument is at `params`.
void launch_function(const void* function, const Grid& grid, void* params, CUstream stream);
/// Loads a kernel now, so that its first launch does not.
void load_function(const void* function);

}  // namespace ndcopy::detail::cuda
