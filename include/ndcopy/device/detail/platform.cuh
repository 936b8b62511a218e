// What the in-kernel copies need from the compiler and the hardware.
//
// No file of `device/` includes a standard or CUDA header: libcu++'s <type_traits> alone would
// triple the time of a small compilation, and NVRTC would need its path. Under a plain C++
// compiler the same code runs on the CPU, one thread after another, which is how tests reach it.
#pragma once

#include "ndcopy/detail/scalar.hpp"

// HIP's compiler, unlike nvcc, knows the names of the device's side only from this header.
#if defined(__HIP__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define NDCOPY_DEVICE __device__ __forceinline__
#else
#define NDCOPY_DEVICE inline
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define NDCOPY_UNROLL _Pragma("unroll")
#define NDCOPY_NO_UNROLL _Pragma("unroll 1")
#else
#define NDCOPY_UNROLL
#define NDCOPY_NO_UNROLL
#endif

namespace ndcopy::device::detail {

namespace scalar = ndcopy::detail;
using scalar::I64;
using scalar::is_same;
using scalar::U16;
using scalar::U32;
using scalar::U64;
using scalar::U8;

template <bool Condition, class Then, class Else>
struct Choice : scalar::Tag<Then> {};
template <class Then, class Else>
struct Choice<false, Then, Else> : scalar::Tag<Else> {};
template <bool Condition, class Then, class Else>
using If = typename Choice<Condition, Then, Else>::Type;

template <class T>
struct WithoutConst : scalar::Tag<T> {};
template <class T>
struct WithoutConst<const T> : scalar::Tag<T> {};
template <class T>
using Mutable = typename WithoutConst<T>::Type;

template <class T>
struct WithoutReference : scalar::Tag<T> {};
template <class T>
struct WithoutReference<T&> : scalar::Tag<T> {};

template <class... Types>
struct VoidOf : scalar::Tag<void> {};
template <class... Types>
using Void = typename VoidOf<Types...>::Type;

template <class T, class... Options>
inline constexpr bool is_one_of = (is_same<T, Options> || ...);

/// False, but only once instantiated.
template <class... Types>
inline constexpr bool never = false;

/// For unevaluated operands.
template <class T>
NDCOPY_HOST_DEVICE T& instance();

template <int Bytes>
using Unsigned = If<Bytes == 1, U8, If<Bytes == 2, U16, If<Bytes == 4, U32, U64>>>;

template <class T>
NDCOPY_HOST_DEVICE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
NDCOPY_HOST_DEVICE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

#if defined(__CUDACC__)
/// The same address. nvcc 13.0 aborts when asked for the memory of a byte in a struct that was
/// chosen at run time; a step of a zero that it cannot see hides the struct.
NDCOPY_DEVICE const void* disguised(const void* pointer) {
  U32 zero;
  asm("mov.u32 %0, 0;" : "=r"(zero));
  return static_cast<const U16*>(pointer) + zero;
}

// The compiler answers these itself wherever it can see where a pointer comes from.

NDCOPY_DEVICE bool is_global(const void* pointer) { return __isGlobal(disguised(pointer)) != 0; }
NDCOPY_DEVICE bool is_shared(const void* pointer) { return __isShared(disguised(pointer)) != 0; }
NDCOPY_DEVICE bool is_local(const void* pointer) { return __isLocal(disguised(pointer)) != 0; }

/// The low bits of an address. The compiler knows those of a shared array only in this form.
NDCOPY_DEVICE U32 low_bits(const void* pointer) {
  return static_cast<U32>(is_shared(pointer) ? __cvta_generic_to_shared(pointer)
                                             : reinterpret_cast<U64>(pointer));
}

NDCOPY_DEVICE void trap() { __trap(); }
#elif defined(__HIP__)
#if defined(__HIP_DEVICE_COMPILE__)
NDCOPY_DEVICE bool is_shared(const void* pointer) { return __builtin_amdgcn_is_shared(pointer); }
NDCOPY_DEVICE bool is_local(const void* pointer) { return __builtin_amdgcn_is_private(pointer); }
#else
// The compiler's pass for the host parses the kernels too, but refuses those built-in functions.
__device__ bool is_shared(const void* pointer);
__device__ bool is_local(const void* pointer);
#endif

NDCOPY_DEVICE U32 low_bits(const void* pointer) {
  return static_cast<U32>(reinterpret_cast<U64>(pointer));
}

NDCOPY_DEVICE void trap() { __builtin_trap(); }
#endif

#if defined(__CUDACC__) || defined(__HIP__)
NDCOPY_DEVICE U32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }
NDCOPY_DEVICE U32 rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
#else
inline U32 low_bits(const void* pointer) {
  return static_cast<U32>(reinterpret_cast<U64>(pointer));
}

// A program that runs this code on the CPU defines these, to stand in for the hardware.
bool is_shared(const void* pointer);
bool is_local(const void* pointer);
void trap();
/// Called before each load and store, with its width.
void note_access(const void* pointer, int bytes);
#endif

}  // namespace ndcopy::device::detail
