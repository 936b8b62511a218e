// Keeps a model's state on both sides, and lets it move only when it must.
#include <cstdio>
#include <ndcopy/ndcopy.hpp>
#include <vector>

namespace nd = ndcopy;

int main() try {
  const nd::Device gpu = nd::best_device();
  std::vector<double> values(32 * 137 * 8, 280.0);
  nd::Field state = nd::Field::wrap(gpu, nd::view(values.data(), {32, 137, 8}, nd::column_major),
                                    {.mirror_dtype = nd::Kind::f32});
  nd::Tracked<float> saved{gpu, values.size()};
  const nd::StreamPool pool{gpu};

  state.prefetch(nd::on_device, pool.acquire());  // The only upload.
  {
    const nd::StreamPool::Lease stream = pool.acquire();
    const nd::ReadAccess from = state.read(nd::on_device, stream);  // Follows the prefetch.
    const nd::WriteAccess to = saved.write(stream);
    nd::copy_async(to.view().reshape(state.extents(), nd::column_major), from, stream);
  }
  {
    const nd::StreamPool::Lease stream = pool.acquire();
    const nd::WriteAccess last = state.write(nd::on_device, stream, nd::range(6, 8));
    nd::fill_async(last, 273.0F, stream);  // Or launch a kernel on last.data<float>().
  }
  state.close();  // Two blocks come back.

  float old = 0;
  nd::copy(nd::view(&old, {}), saved.read().view().slice(values.size() - 1));
  const nd::Transfers back = state.statistics().to_host;
  std::printf("%g K became %g K; %ld B came back\n", old, values.back(), back.bytes);
  return old == 280 && values.back() == 273 && back.bytes == 2 * 32 * 137 * 4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
