// Instantiates the release's class templates, because only instances have a layout to compare.
// layouts.py includes every header of the release before this file.
struct Instances {
  ndcopy::View view;
  ndcopy::ConstView const_view;
  ndcopy::ReadAccess read_access;
  ndcopy::WriteAccess write_access;
  ndcopy::Buffer<double> buffer;
  ndcopy::Tracked<double> tracked;
  ndcopy::PinnedAllocator<double> allocator;
  ndcopy::mpi::Part part;
  ndcopy::mpi::ConstPart const_part;
  ndcopy::device::View<double, ndcopy::device::Extents<2, 3>> view_in_kernel;
  decltype(ndcopy::device::tile<1, 2>(view_in_kernel, {0, 0})) tile;
  decltype(tile.padded(0)) padded_tile;
};
