import type { TestReport } from "../../log/mod.ts";
import { joinReports, type Runner } from "./runner.ts";

/** Ruby loads this as it starts. It loads no gem, which could clash with the project's bundle. */
const REPORTER = String.raw`
module TerraReport
  FOLDER = File.expand_path("../..", __FILE__)
  GOES_ON = File.exist?("#{FOLDER}/go-on")

  # Only the outermost run counts: a test may start a runner of its own.
  def self.start(run)
    return if @run || ENV["TERRA_IN_RUBY_TESTS"]
    ENV["TERRA_IN_RUBY_TESTS"] = "1"
    @run = run
    @file = File.open("#{FOLDER}/reports/ruby-#{Process.pid}", "a")
    @file.sync = true
  end

  def self.note(run, status, name = "")
    return unless run.equal?(@run)
    @failed ||= %w[failed surprise unloaded].include?(status)
    @file.write("#{status} #{name.to_s.scrub.tr("\n", " ")}\n")
    return unless status == "end"
    @run = nil
    ENV.delete("TERRA_IN_RUBY_TESTS")
  end

  def self.running = @run
  def self.excuses? = GOES_ON && @failed

  module Minitest
    def start(*) = (TerraReport.start(self); super)
    def report(*) = (TerraReport.note(self, "end"); super)
    def passed? = super || TerraReport.excuses?

    def record(result)
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      owner = result.respond_to?(:klass) ? result.klass : result.class
      TerraReport.note(self, status, "#{owner} › #{result.name.to_s.sub(/\Atest_\d{4}_/, "")}")
      super
    end
  end

  module RSpec
    def start(*) = (TerraReport.start(self); super)
    def finish(*) = (TerraReport.note(self, "end"); super)
    def example_passed(example) = (terra_note("passed", example); super)
    def example_pending(example) = (terra_note("skipped", example); super)

    def example_failed(example)
      terra_note(example.exception.class.name.to_s.end_with?("PendingExampleFixedError") ? "surprise" : "failed", example)
      super
    end

    def notify_non_example_exception(error, description)
      TerraReport.start(self)
      TerraReport.note(self, "unloaded", description[%r{loading (?:\./)?(\S+)\.}, 1] || description)
      super
    end

    def terra_note(status, example)
      file = example.metadata[:rerun_file_path] || example.metadata[:file_path]
      TerraReport.note(self, status, "#{file.sub(%r{\A\./}, "")} › #{example.full_description}")
    end
  end

  module RSpecSettings
    def fail_fast = GOES_ON ? nil : super
    def failure_exit_code = TerraReport.excuses? ? 0 : super
  end

  module TestUnit
    def run(*)
      TerraReport.start(self)
      passed = super
      TerraReport.note(self, "end")
      passed || TerraReport.excuses?
    end
  end

  module TestUnitCase
    def run(result, *, **, &block)
      tally = result.respond_to?(:result) ? result.result : result
      counts = -> { [tally.failure_count + tally.error_count, tally.omission_count + tally.pending_count] }
      before = counts.call
      returned = super
      failed, skipped = counts.call.zip(before).map { |now, earlier| now > earlier }
      TerraReport.note(TerraReport.running, failed ? "failed" : skipped ? "skipped" : "passed", "#{self.class} › #{local_name}") if TerraReport.running
      returned
    end
  end

  PATCHES = {
    "Minitest::CompositeReporter" => Minitest,
    "RSpec::Core::Reporter" => RSpec,
    "RSpec::Core::Configuration" => RSpecSettings,
    "Test::Unit::AutoRunner" => TestUnit,
    "Test::Unit::TestCase" => TestUnitCase,
  }
  NAME = Module.instance_method(:name)
  def self.patch(owner)
    patch = PATCHES.delete(NAME.bind(owner).call)
    owner.prepend(patch) if patch
  end

  # What the command line names with -r is loaded before this file.
  ObjectSpace.each_object(Class).to_a.each { |owner| patch(owner) }
  TracePoint.new(:end) { |point| patch(point.self) }.enable
end
`.replace(/^( *def [\w.?]+(?:\([^)]*\))?) = (.*)$/gm, "$1; $2; end");

function readRun(text: string): TestReport {
  const lines = [...text.matchAll(/^(\w+) (.*)$/gm)];
  if (lines.at(-1)?.[1] !== "end") throw new Error("it stopped before its end");
  const report: TestReport = { tests: [], unloaded: [] };
  for (const [, status, name = ""] of lines) {
    if (status === "unloaded") report.unloaded.push(name);
    if (status === "surprise") report.tests.push({ name, status: "failed", surprise: true });
    if (status === "passed" || status === "failed" || status === "skipped") {
      report.tests.push({ name, status });
    }
  }
  return report;
}

export const ruby: Runner = {
  name: "RSpec, Minitest or test-unit",
  command: /(^|[ /])(rspec|rails test)( |$)/,
  files: { "ruby/terra_report.rb": REPORTER },
  before: () =>
    'if command -v ruby >/dev/null; then export RUBYOPT="${RUBYOPT:+$RUBYOPT }-r$terra/ruby/terra_report.rb"; fi',
  goesOn: true,
  read: ({ reports }) => joinReports(reports("ruby-").map((file) => readRun(file.toString()))),
};
