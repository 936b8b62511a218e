#include "backends/opencl/programs.hpp"

#include <algorithm>
#include <cstddef>
#include <sstream>

#include "backends/opencl/arguments.hpp"
#include "kernels/ops.hpp"
#include "opencl_source.hpp"

namespace ndcopy::detail::opencl {
namespace {

constexpr std::array kernel_names{
    "elements",      "vectors",       "tiles",           "rows", "batch_moves",
    "batch_generic", "indexed_moves", "indexed_generic", "sort", "store"};
/// Two buffers and local memory go beside the parameters.
constexpr std::size_t max_argument_bytes = sizeof(KernelLaunch::Params) + 32;

template <class T>
Kind kind_of() {
  Kind found = Kind::record;
  for (int kind = 0; kind < static_cast<int>(Kind::record); ++kind) {
    visit_kind(static_cast<Kind>(kind), [&](auto tag) {
      if (is_same<typename decltype(tag)::Type, T>) found = static_cast<Kind>(kind);
    });
  }
  return found;
}

template <int Bytes>
ElementOp meaning(Tag<Move<Bytes>> /*op*/) {
  return {};
}
template <class T>
ElementOp meaning(Tag<Swap<T>> /*op*/) {
  return {.dst = kind_of<T>(), .src = kind_of<T>(), .swap_src = true};
}
template <class Part>
ElementOp meaning(Tag<Conjugate<Part>> /*op*/) {
  return {.dst = kind_of<Complex<Part>>(), .src = kind_of<Complex<Part>>(), .conjugate = true};
}
template <class To, class From>
ElementOp meaning(Tag<Convert<To, From>> /*op*/) {
  return {.dst = kind_of<To>(), .src = kind_of<From>()};
}
template <class T, class Wide>
ElementOp meaning(Tag<Combine<T, Wide>> /*op*/) {
  return {.dst = kind_of<T>(), .src = kind_of<T>()};
}

bool follows_ieee(cl_device_id device, cl_device_info precision) {
  constexpr cl_device_fp_config needed = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  return (info<cl_device_fp_config>(clGetDeviceInfo, device, precision) & needed) == needed;
}

/// On a CPU a group is a loop anyway, and the compiler is far quicker if the source spells it out.
std::size_t group_size_for(cl_device_id device) {
  if (info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU) return 1;
  return std::min<std::size_t>(
      block_threads, info<std::size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

}  // namespace

Programs::Programs(cl_context context, cl_device_id device)
    : context_(context),
      device_(device),
      group_size_(group_size_for(device)),
      params_by_value_(info<std::size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE) >=
                       max_argument_bytes) {}

Owned<cl_program> Programs::build(OpId op) const {
  std::ostringstream options;
  const auto define = [&](const char* name, auto value) {
    options << " -D" << name << '=' << static_cast<int>(value);
  };
  options << "-cl-std=CL1.2 -w";
  define("GROUP_SIZE", group_size_);
  define("PARAMS_BY_VALUE", params_by_value_);
  define("BLOCK_THREADS", block_threads);
  define("LOADS", loads_per_thread);
  define("TILE_LOADS", tile_loads_per_thread);
  define("ROW_SLOTS", row_slots_per_thread);
  define("LAUNCH_AXES", max_launch_axes);
  define("TILE_AXES", max_tile_axes);
  define("STORE_CAPACITY", StoreParams::capacity);
  define("ELEMENT_PARAMS_BYTES", sizeof(ElementParams));
  define("ROW_PARAMS_BYTES", sizeof(RowParams));
  define("TILE_PARAMS_BYTES", sizeof(TileParams));
  define("TASK_THREADS", task_threads);
  define("POSITION_BITS", position_bits);
  define("SORT_PAIRS", sort_pairs_per_block);
  define("BATCH_PARAMS_BYTES", sizeof(BatchParams));
  define("BATCH_SHAPE_BYTES", sizeof(BatchShape));
  define("INDEXED_PARAMS_BYTES", sizeof(IndexedParams));
  define("SORT_PARAMS_BYTES", sizeof(SortParams));
  define("COMBINES", combines(op));
  // The generic program always takes the integer form, so that every device tests it.
  define("NATIVE_F32", combines(op) && follows_ieee(device_, CL_DEVICE_SINGLE_FP_CONFIG));
  define("NATIVE_F64", combines(op) && follows_ieee(device_, CL_DEVICE_DOUBLE_FP_CONFIG));
  visit_op(op, [&](auto tag) {
    using Op = typename decltype(tag)::Type;
    const ElementOp what = meaning(tag);
    const int lanes = Vectorized<Op>::lanes;
    define("DST_BYTES", sizeof(typename Op::Dst));
    define("SRC_BYTES", sizeof(typename Op::Src));
    define("DST_VECTOR_BYTES", lanes * sizeof(typename Op::Dst));
    define("SRC_VECTOR_BYTES", lanes * sizeof(typename Op::Src));
    define("DST_KIND", what.dst);
    define("SRC_KIND", what.src);
    define("SWAP", what.swap_src);
    define("CONJUGATE", what.conjugate);
  });

  const char* text = source;
  Owned<cl_program> program{NDCOPY_CL_MAKE(clCreateProgramWithSource, context_, 1, &text, nullptr)};
  const cl_int status =
      clBuildProgram(program.get(), 0, nullptr, options.str().c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log = [&](cl_program built, auto... rest) {
      return clGetProgramBuildInfo(built, device_, rest...);
    };
    throw Failure{Result::failure, "the driver does not compile the kernels: " +
                                       info_text(log, program.get(), CL_PROGRAM_BUILD_LOG)};
  }
  check(status, "clBuildProgram");
  return program;
}

Owned<cl_kernel> Programs::take(OpId op, Family family) {
  Program& program = programs_[static_cast<std::size_t>(op)];
  auto& idle = program.idle[static_cast<std::size_t>(family)];
  const std::scoped_lock lock{program.mutex};
  if (!program.built) program.built = build(op);
  if (idle.empty()) {
    return Owned<cl_kernel>{NDCOPY_CL_MAKE(clCreateKernel, program.built.get(),
                                           kernel_names[static_cast<std::size_t>(family)])};
  }
  Owned<cl_kernel> kernel = std::move(idle.back());
  idle.pop_back();
  return kernel;
}

void Programs::build_all() {
  for (std::size_t op = 0; op < programs_.size(); ++op) {
    const std::scoped_lock lock{programs_[op].mutex};
    if (!programs_[op].built) programs_[op].built = build(static_cast<OpId>(op));
  }
}

void Programs::launch(cl_command_queue queue, const KernelLaunch& launch) {
  const Family family = launch.id.family;
  // The kernels that know no element type are all in the generic program.
  const OpId op = family >= Family::rows ? OpId::generic : launch.id.op;
  KernelLaunch::Params params = launch.params;
  const Arguments arguments = rebase(family, params);
  Owned<cl_kernel> kernel = take(op, family);
  const auto set_buffer = [&](cl_uint index, cl_mem buffer) {
    NDCOPY_CL(clSetKernelArg, kernel.get(), index, sizeof(cl_mem), static_cast<void*>(&buffer));
  };
  set_buffer(0, arguments.dst);
  set_buffer(1, arguments.src);
  Owned<cl_mem> constants;
  if (params_by_value_) {
    NDCOPY_CL(clSetKernelArg, kernel.get(), 2, arguments.params_bytes, &params);
  } else {
    constants.reset(NDCOPY_CL_MAKE(clCreateBuffer, context_,
                                   CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, arguments.params_bytes,
                                   &params));
    set_buffer(2, constants.get());
  }
  for (cl_uint i = 0; i < arguments.list_count; ++i) set_buffer(3 + i, arguments.lists[i]);
  if (family == Family::tiles) {
    NDCOPY_CL(clSetKernelArg, kernel.get(), 3, (launch.shared_bytes + 15) / 16 * 16, nullptr);
  }
  const std::size_t items = launch.blocks * group_size_;
  NDCOPY_CL(clEnqueueNDRangeKernel, queue, kernel.get(), 1, nullptr, &items, &group_size_, 0,
            nullptr, nullptr);
  Program& program = programs_[static_cast<std::size_t>(op)];
  const std::scoped_lock lock{program.mutex};
  program.idle[static_cast<std::size_t>(family)].push_back(std::move(kernel));
}

}  // namespace ndcopy::detail::opencl
