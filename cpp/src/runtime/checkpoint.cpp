#include "runtime/checkpoint.hpp"

#include <utility>

#include "runtime/team.hpp"

namespace jennrich {
namespace {

thread_local Team* current_team = nullptr;

}  // namespace

void checkpoint() {
  if (current_team) current_team->checkpoint();
}

bool is_cancellable() { return current_team && current_team->is_cancellable(); }

CheckpointScope::CheckpointScope(Team* team) : outer_(std::exchange(current_team, team)) {}
CheckpointScope::~CheckpointScope() { current_team = outer_; }

}  // namespace jennrich
