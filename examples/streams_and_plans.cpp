// Plans the upload of an image once, and queues it for each frame of a batch.
#include <cstdint>
#include <iostream>
#include <ndcopy/ndcopy.hpp>
#include <vector>

namespace nd = ndcopy;

int main() try {
  const size_t frames = 8;
  const nd::Device gpu = nd::best_device();
  const std::vector<std::uint8_t> pixels(frames * 480 * 640 * 3, 200);
  nd::Buffer<float> planes{gpu, pixels.size()};

  auto hwc = nd::view(pixels.data(), {frames, 480, 640, 3}).permute({0, 3, 1, 2});
  auto chw = planes.view({frames, 3, 480, 640});

  const nd::Plan plan{chw.slice(0), hwc.slice(0)};
  std::cout << plan.explain();

  const nd::Stream stream{gpu};
  for (size_t i = 0; i < frames; ++i) plan.run_async(chw.slice(i), hwc.slice(i), stream);

  nd::Timer timer;
  std::vector<float> row(640);
  nd::copy_async(row, chw.slice(frames - 1, 2, 479), stream, {.timer = &timer});
  stream.synchronize();
  std::cout << "The last row came back in " << timer.seconds() << " s\n";
  return row.back() == 200 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
