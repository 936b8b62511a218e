// A periodic halo exchange in CUDA memory, which each rank has with itself through MPI, against
// staging each face with the runtime's pitched copies.
// Usage: mpi_gpu_bench [SIDE], on one rank. SIDE is 256 unless given.
#include <cuda_runtime_api.h>

#include <ndcopy/buffer.hpp>
#include <ndcopy/copy.hpp>
#include <ndcopy/mpi/exchange.hpp>

#include "contest.hpp"
#include "cube.hpp"

namespace {

namespace nd = ndcopy;

constexpr int faces = 6;

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error{cudaGetErrorString(result)};
}

/// Faces of width 1 pass through pinned memory. Face `2 * axis + 1` goes up its axis.
class Stager {
 public:
  Stager(nd::Device gpu, const Cube& cube, double* u)
      : cube_(cube),
        u_(u),
        count_(cube.n * cube.n),
        out_(gpu, faces * count_, nd::Memory::pinned),
        in_(gpu, faces * count_, nd::Memory::pinned) {
    for (int face = 0; face < faces; ++face) streams_.emplace_back(gpu);
  }

  /// With a stream for each face, one crosses the link while MPI moves another.
  void run(int streams) {
    const auto stream_of = [&](int face) {
      return static_cast<cudaStream_t>(streams_[face % streams].native());
    };
    for (int face = 0; face < faces; ++face) copy(face, cudaMemcpyDeviceToHost, stream_of(face));
    if (streams == 1) check(cudaStreamSynchronize(stream_of(0)));
    for (int face = 0; face < faces; ++face) {
      if (streams != 1) check(cudaStreamSynchronize(stream_of(face)));
      MPI_Sendrecv(out_.data() + face * count_, count_, MPI_DOUBLE, 0, face,
                   in_.data() + face * count_, count_, MPI_DOUBLE, 0, face, MPI_COMM_SELF,
                   MPI_STATUS_IGNORE);
      copy(face, cudaMemcpyHostToDevice, stream_of(face));
    }
    for (int face = 0; face < streams; ++face) check(cudaStreamSynchronize(stream_of(face)));
  }

 private:
  void copy(int face, cudaMemcpyKind kind, cudaStream_t stream) {
    const bool download = kind == cudaMemcpyDeviceToHost;
    const bool up = face % 2 == 1;
    const size_t side = cube_.side();
    const size_t n = cube_.n;
    std::array<size_t, 3> origin{1, 1, 1};
    std::array<size_t, 3> extents{n, n, n};
    origin[face / 2] = download ? cube_.inner(up) : cube_.outer(!up);
    extents[face / 2] = 1;
    const size_t row_bytes = extents[2] * sizeof(double);
    const cudaPitchedPtr device{u_ + (origin[0] * side + origin[1]) * side + origin[2],
                                side * sizeof(double), row_bytes, side};
    const cudaPitchedPtr host{(download ? out_ : in_).data() + face * count_, row_bytes, row_bytes,
                              extents[1]};
    cudaMemcpy3DParms box{};
    box.dstPtr = download ? host : device;
    box.srcPtr = download ? device : host;
    box.extent = {row_bytes, extents[1], extents[0]};
    box.kind = kind;
    if (face / 2 == 2) return check(cudaMemcpy3DAsync(&box, stream));
    // The other faces are rows at one pitch.
    const auto pitch = [&](const cudaPitchedPtr& at) {
      return at.pitch * (face < 2 ? 1 : at.ysize);
    };
    check(cudaMemcpy2DAsync(box.dstPtr.ptr, pitch(box.dstPtr), box.srcPtr.ptr, pitch(box.srcPtr),
                            row_bytes, n, kind, stream));
  }

  Cube cube_;
  double* u_;
  int count_;
  nd::Buffer<double> out_;
  nd::Buffer<double> in_;
  std::vector<nd::Stream> streams_;
};

void time_halo(int n) {
  const nd::Device gpu{"cuda"};
  const Cube cube{n, 1};
  const std::vector<double> unfilled = cube.values(false);
  const std::vector<double> filled = cube.values(true);
  nd::Buffer<double> u{gpu, filled.size()};
  nd::mpi::Exchange exchange =
      nd::mpi::plan_halo(MPI_COMM_SELF, cube.halo(), {u.view({n + 2, n + 2, n + 2})},
                         {.gpu_aware = nd::mpi::GpuAware::no, .own_through_mpi = true});
  Stager stager{gpu, cube, u.data()};
  hold({std::to_string(n) + "^3 f64 on the GPU, faces of width 1",
        101,
        [&] { nd::copy(u, unfilled); },
        [&] {
          std::vector<double> found(filled.size());
          nd::copy(found, u);
          return found == filled;
        },
        {{"ndcopy", [&] { exchange.run(); }},
         {"cudaMemcpy2DAsync and 3DAsync, one stream", [&] { stager.run(1); }},
         {"cudaMemcpy2DAsync and 3DAsync, a stream a face", [&] { stager.run(faces); }}}});
}

}  // namespace

int main(int argc, char** argv) { return run_with_mpi(argc, argv, 256, time_halo); }
