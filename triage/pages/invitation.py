"""Accepting an invitation."""

from django.contrib.auth import login
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from triage.pages.members import NameForm
from triage.pages.rendering import render_page
from triage.projects.invitations import accept
from triage.projects.members import projects_of
from triage.projects.models import Invitation


def invitation_page(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    visitor = request.user if isinstance(request.user, User) else None
    # An owner who tries the link before sending it must not spend it.
    is_inside = visitor is not None and projects_of(visitor).filter(pk=invitation.project_id).exists()
    form = NameForm({"username": request.POST.get("username", invitation.name)}, auto_id="new_%s")
    if request.method == "POST" and not is_inside and (visitor or form.is_valid()):
        try:
            user = accept(invitation, visitor or form.cleaned_data["username"])
        except ValidationError as error:
            form.add_error("username", error.messages)
        else:
            if user is None:
                return render_page(request, "people/sign_in_link.html", {}, status=410)
            if visitor:
                return redirect("dashboard", invitation.project_id)
            login(request, user)
            return redirect("account")
    context = {"invitation": invitation, "form": form, "is_inside": is_inside}
    return render_page(request, "people/invitation.html", context, status=400 if form.errors else 200)
