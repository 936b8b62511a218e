// How a global array is spread over ranks. Here "rank" always means a process of MPI.
#pragma once

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/view.hpp"

namespace ndcopy::mpi {

/// A box of a global array in one rank's memory. The view's axes are the global array's, whatever
/// their order in memory, and its extents are the box's. Use `Part` or `ConstPart`.
template <class AnyView>
struct BasicPart {
  Indices origin;  ///< The global index of the view's first element.
  AnyView view;
};

using Part = BasicPart<View>;
using ConstPart = BasicPart<ConstView>;

/// A global grid of which each rank owns one box, its interior, and keeps a halo around it. Each
/// list has one entry an axis. All but `origin` must be the same on every rank.
///
/// Name the fields that you set, in this order.
struct Halo {
  Indices extents{};   ///< Of the global grid.
  Indices origin{};    ///< The global index of the first element of this rank's interior.
  Indices before{};    ///< The halo's width below the interior.
  Indices after{};     ///< Its width above the interior.
  Indices periodic{};  ///< Nonzero where the axis wraps around. If empty, none does.
  /// Exchange edges and corners too, and not only faces.
  bool corners = false;
  /// Go in reverse: add each halo element to the interior element that it mirrors.
  bool accumulate = false;
  ndcopy::detail::Spare<> spare = {};
};

}  // namespace ndcopy::mpi
