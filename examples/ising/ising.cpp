// A magnet at one temperature: the two-dimensional Ising model, simulated by Wolff's cluster flips.
// Usage: ising TEMPERATURE SIDE     Prints the temperature and the mean magnetisation.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

/// A square of spins whose edges wrap around.
class Magnet {
 public:
  Magnet(int side, double temperature, unsigned seed)
      : side_{side},
        sites_{side * side},
        spins_(sites_, 1),
        random_{seed},
        bond_{-std::expm1(-2 / temperature)} {}

  /// Flips a random spin, and a cluster of equal ones that grows from it. Returns how many it flipped.
  int flip_cluster() {
    cluster_ = {std::uniform_int_distribution{0, sites_ - 1}(random_)};
    const int old = spins_[cluster_.front()];
    spins_[cluster_.front()] = -old;
    int size = 0;
    for (; !cluster_.empty(); ++size) {
      const int site = cluster_.back();
      cluster_.pop_back();
      const int row = site - site % side_;
      for (const int neighbour : {row + (site + 1) % side_, row + (site + side_ - 1) % side_,
                                  (site + side_) % sites_, (site + sites_ - side_) % sites_}) {
        if (spins_[neighbour] != old || !bond_(random_)) continue;
        spins_[neighbour] = -old;
        cluster_.push_back(neighbour);
      }
    }
    net_spin_ -= 2 * old * size;
    return size;
  }

  double magnetisation() const { return std::abs(net_spin_) / static_cast<double>(sites_); }

 private:
  int side_;
  int sites_;
  int net_spin_ = sites_;
  std::vector<int> spins_;
  std::vector<int> cluster_;
  std::mt19937_64 random_;
  std::bernoulli_distribution bond_;
};

/// The mean over as many clusters as it takes to flip this many spins.
double mean_magnetisation(Magnet& magnet, long flips) {
  double sum = 0;
  double clusters = 0;
  for (; flips > 0; ++clusters) {
    flips -= magnet.flip_cluster();
    sum += magnet.magnetisation();
  }
  return sum / clusters;
}

}  // namespace

int main(int argc, char** argv) {
  const double temperature = argc == 3 ? std::strtod(argv[1], nullptr) : 0;
  const long side = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (!(temperature > 0) || side < 2 || side > 10'000) {
    std::fputs("Usage: ising TEMPERATURE SIDE, with a temperature above 0 and a side of 2 to 10000\n",
               stderr);
    return 2;
  }
  Magnet magnet{static_cast<int>(side), temperature, std::random_device{}()};
  mean_magnetisation(magnet, 50 * side * side);  // Lets it settle.
  std::printf("%.2f %.3f\n", temperature, mean_magnetisation(magnet, 400 * side * side));
}
