#include <ndcopy/ndcopy.hpp>
#include <numeric>
#include <vector>

namespace nd = ndcopy;

int main(int argc, char** argv) {
  const nd::Device gpu = argc > 1 ? nd::Device{argv[1]} : nd::best_device();
  const nd::Stream stream{gpu};
  std::vector<float> numbers(800);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  nd::Buffer<float> memory{gpu, numbers.size()};
  nd::copy(memory, numbers);

  // Eight lines in a ring: each takes a ghost cell at either end from its neighbours.
  const nd::View lines = memory.view({8, 100});
  nd::Batch ghosts;
  for (int i = 0; i < 8; ++i) {
    ghosts.add(lines.slice(i, 0), lines.slice((i + 7) % 8, 98));
    ghosts.add(lines.slice(i, 99), lines.slice((i + 1) % 8, 1));
  }
  const nd::BatchPlan exchange{ghosts};
  exchange.run_async(stream);  // One launch, as often as you like.

  // Only three of the lines cross the link.
  std::vector<double> picked(300);
  const nd::View three = nd::view(picked.data(), {3, 100});
  nd::gather(three, lines, std::vector{7, 0, 3}, 0, stream);

  // Halves of the first two are added to sum 1, and half of the third to sum 0.
  std::vector<double> sums(200);
  nd::scatter(nd::view(sums.data(), {2, 100}), three, std::vector{1, 1, 0}, 0,
              {.alpha = 0.5, .beta = 1});
  return sums[0] == 298 / 2.0 && sums[100] == (698 + 798) / 2.0 ? 0 : 1;
}
