import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_invitations_and_makers"),
    ]

    operations = [
        migrations.CreateModel(
            name="AnalysisTotal",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="projects.project",
                    ),
                ),
                ("reports", models.BigIntegerField(default=0)),
                ("report_seconds", models.FloatField(default=0)),
                ("analysis_seconds", models.FloatField(default=0)),
            ],
        ),
    ]
