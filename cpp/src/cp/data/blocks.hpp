// How a pass over dense fibres is cut into blocks, and shared among threads.
#pragma once

#include "cp/data/fibres.hpp"
#include "runtime/reduce.hpp"

namespace jennrich::cp {

/// How many fibres make a block.
template <class T>
Index block_size(const Fibres<T>& fibres) {
  // 64 kB of doubles, which stay in cache through the products that a pass makes with them.
  constexpr Index kEntries = 8192;
  // Whole tiles of the product kernels.
  constexpr Index kTile = 12;
  const Index fitting = kEntries / fibres.length() / kTile * kTile;
  return std::min(fibres.count(), std::clamp(fitting, kTile, kMostFibres));
}

/// Room for one block, a fibre a row.
template <class T>
RowMat<T> block_buffer(const Fibres<T>& fibres) {
  return RowMat<T>(block_size(fibres), fibres.length());
}

/// `reduce` over the blocks, for a pass that makes `cost` multiply-adds for each entry.
template <class T, class Make, class Add, class Drain>
void reduce_blocks(Team& team, const Fibres<T>& fibres, double cost, Make make, Add add, Drain drain) {
  // Reading an entry takes about as long as this many multiply-adds.
  constexpr double kLoadCost = 6;
  const Index step = block_size(fibres);
  const Blocks segments = Blocks::of_work(fibres.count(), (cost + kLoadCost) * fibres.length(), step);
  reduce(team, segments, step, make, add, drain);
}

}  // namespace jennrich::cp
