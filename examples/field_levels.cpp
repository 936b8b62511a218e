// Takes 90 levels of one variable out of a weather model's field, turns and narrows them, and
// uploads them, all in one call.
#include <iostream>
#include <ndcopy/ndcopy.hpp>
#include <numeric>
#include <vector>

namespace nd = ndcopy;

int main() try {
  const size_t blocks = 64;
  std::vector<double> doubles(blocks * 32 * 137 * 12);
  std::iota(doubles.begin(), doubles.end(), 0.0);

  const nd::Device gpu = nd::best_device();  // The host, if there is no GPU.
  nd::Buffer<float> out{gpu, blocks * 32 * 90};

  auto field = nd::view(doubles.data(), {32, 137, 12, blocks}, nd::column_major);
  auto levels = field.slice(nd::all, nd::range(20, 110), 3, nd::all).permute({2, 0, 1});
  nd::copy(out.view({blocks, 32, 90}), levels);  // Slice, transpose, narrow and upload.

  std::vector<double> column(90);
  nd::copy(column, out.view({blocks, 32, 90}).slice(0, 5));
  std::cout << "On " << gpu.name() << ", column 5 starts with " << column[0] << '\n';
  return column[0] == doubles[5 + 32 * (20 + 137 * 3)] ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
