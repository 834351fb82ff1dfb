from triage.analysis.rules import RuleBase
from triage.knowledge.rulebase import runnable_rules
from triage.projects.models import Project


def rules_for(project: Project) -> RuleBase:
    """The rules that this project's reports are matched against. For workers only: pages use `browsable_rules`."""
    return runnable_rules(project.pk)
