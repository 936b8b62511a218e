// The ndcopy command. It exits with 0, with 1 if a copy failed, or with 2 for bad usage or input.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>

#include "commands.hpp"
#include "given_copy.hpp"
#include "workload/random.hpp"
#include "workload/table.hpp"

namespace cli {
namespace {

constexpr int bad_input = 2;

struct Arguments {
  std::string device;
  std::vector<std::string> tables;
  std::vector<std::string> rows;
  GivenCopy given;
  BenchSettings bench;
  std::optional<double> alpha;
  std::optional<double> beta;
  int random = 0;
  std::uint64_t seed = 1;
};

std::vector<Workload> gather_workloads(const Arguments& arguments, nd::Device device) {
  std::vector<Workload> workloads;
  for (const std::string& table : arguments.tables) {
    for (Workload& w : workload::read_table(table, device.is_host()))
      workloads.push_back(std::move(w));
  }
  if (!arguments.given.shape.empty())
    workloads.push_back(workload_of(arguments.given, device.is_host()));
  workload::Dice dice{arguments.seed};
  for (int i = 0; i < arguments.random; ++i) {
    workloads.push_back(
        random_large_workload(dice, fmt::format("random_{}", i),
                              device.is_host() ? nd::Memory::pageable : nd::Memory::device));
  }
  if (workloads.empty())
    throw std::invalid_argument{"nothing to run; name a table, or use --shape or --random"};
  if (arguments.alpha || arguments.beta) {
    for (Workload& w : workloads) {
      w.alpha = arguments.alpha.value_or(1);
      w.beta = arguments.beta.value_or(0);
    }
  }
  if (arguments.rows.empty()) return workloads;
  for (const std::string& row : arguments.rows) {
    if (std::ranges::count(workloads, row, &Workload::name) != 0) continue;
    throw std::invalid_argument{
        fmt::format("no row is named '{}'; see the table's name column", row)};
  }
  std::erase_if(workloads,
                [&](const Workload& w) { return std::ranges::count(arguments.rows, w.name) == 0; });
  return workloads;
}

CLI::App* add_command(CLI::App& app, const char* name, const char* purpose, Arguments& arguments) {
  CLI::App* const command = app.add_subcommand(name, purpose);
  command->add_option(
      "--device", arguments.device,
      "host, cuda:0, ... (default: the best; with host, every space is host memory)");
  return command;
}

/// Returns the option on which the others of a given copy depend.
CLI::Option* add_copy_options(CLI::App& command, GivenCopy& given) {
  const auto add_list = [&](const std::string& name, std::vector<std::int64_t>& list,
                            const std::string& help) {
    return command.add_option(name, list, help)->delimiter(',')->allow_extra_args(false);
  };
  CLI::Option* const shape = add_list(
      "--shape", given.shape, "Describe one copy instead, by its source's extents: 256,256,3");
  add_list("--permute", given.permutation,
           "Axis k of the destination is this list's k-th of the source")
      ->needs(shape);
  const auto add_side = [&](const std::string& prefix, GivenCopy::Side& side,
                            const std::string& usual_dtype) {
    add_list(prefix + "strides", side.strides, "In elements (default: dense and row-major)")
        ->needs(shape);
    command
        .add_option(prefix + "dtype", side.dtype,
                    "u8, bf16, f64, ... (default: " + usual_dtype + ")")
        ->needs(shape);
    command.add_option(prefix + "space", side.space, "Where the array is (default: device)")
        ->check(CLI::IsMember({"host", "pinned", "device"}))
        ->needs(shape);
  };
  add_side("--src-", given.src, "f32");
  add_side("--dst-", given.dst, "the source's");
  return shape;
}

CLI::App* add_table_command(CLI::App& app, const char* name, const char* purpose,
                            Arguments& arguments) {
  CLI::App* const command = add_command(app, name, purpose, arguments);
  CLI::Option* const tables = command->add_option("TABLE", arguments.tables, "Workload tables");
  command->add_option("--row", arguments.rows, "Only the row of this name; may be repeated")
      ->allow_extra_args(false);
  CLI::Option* const random =
      command
          ->add_option("--random", arguments.random,
                       "Draw this many copies instead, of any layout, types and size")
          ->check(CLI::Range(1, 1'000'000))
          ->excludes(tables);
  command->add_option("--seed", arguments.seed, "The seed of --random (default: 1)")->needs(random);
  add_copy_options(*command, arguments.given)->excludes(tables, random);
  command->add_option("--alpha", arguments.alpha,
                      "Make each row dst = alpha * src + beta * dst (default: 1)");
  command->add_option("--beta", arguments.beta, "See --alpha (default: 0)");
  return command;
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app{"Explains, checks and times copies between strided arrays.", "ndcopy"};
  app.set_version_flag("--version", NDCOPY_VERSION);
  app.require_subcommand(0, 1);
  const CLI::App* const devices =
      add_command(app, "devices", "List the devices, and why a back end is missing", arguments);
  const CLI::App* const explaining =
      add_table_command(app, "explain", "Show each row's route and the reason", arguments);
  const CLI::App* const verifying =
      add_table_command(app, "verify", "Check each row, blocking and async", arguments);
  CLI::App* const timing =
      add_table_command(app, "bench", "Check each row and time it against a dense copy", arguments);
  timing->add_option("--threads", arguments.bench.threads, "Host threads, for the ceiling too")
      ->check(CLI::Range(1, 256));
  timing->add_flag("--async", arguments.bench.async, "Time copy_async and a synchronisation");
  timing->add_flag("--json", arguments.bench.json, "Print one JSON object a row");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_input;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_input;
  }

  std::optional<nd::Device> named;
  if (!arguments.device.empty()) named = nd::Device{arguments.device};
  if (*devices) return list_devices(named);
  const nd::Device device = named ? *named : nd::best_device();
  const std::vector<Workload> workloads = gather_workloads(arguments, device);
  if (*explaining) return explain(workloads, device);
  if (*verifying) return verify(workloads, device);
  arguments.bench.count_sectors = arguments.random > 0;
  return bench(workloads, device, arguments.bench);
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  try {
    return cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "ndcopy: " << error.what() << '\n';
    return cli::bad_input;
  }
}
