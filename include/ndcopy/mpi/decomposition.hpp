// Describes how a global array is distributed over ranks. Here "rank" always means an MPI process.
#pragma once

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/view.hpp"

namespace ndcopy::mpi {

/// A rectangular part of a global array, in one rank's memory. The view has the axes of the global
/// array, whatever their order in memory, and the extents of the part. Use `Part` or `ConstPart`.
template <class AnyView>
struct BasicPart {
  Indices origin;  ///< The global index of the view's first element.
  AnyView view;
};

using Part = BasicPart<View>;
using ConstPart = BasicPart<ConstView>;

/// Describes a global grid of which each rank owns one box, its *interior*, and keeps a halo around
/// it. Each list has one entry for each axis. All fields but `origin` must be the same on every
/// rank.
///
/// Set the fields with designated initialisers, in this order.
struct Halo {
  Indices extents{};   ///< The extents of the global grid.
  Indices origin{};    ///< The global index of the first element of this rank's interior.
  Indices before{};    ///< The halo's width below the interior.
  Indices after{};     ///< The halo's width above the interior.
  Indices periodic{};  ///< Nonzero where the axis wraps around. If empty, none does.
  /// Exchanges edges and corners as well as faces.
  bool corners = false;
  /// Reverses the exchange: each halo element is added to the interior element that it mirrors.
  bool accumulate = false;
  ndcopy::detail::Spare<> spare = {};
};

}  // namespace ndcopy::mpi
