"""A one-file Django project that reads through cache.get_or_set on django-redis.

CACHE_NONE=1 caches None for an absent id; otherwise the loader raises Http404.
IGNORE_EXCEPTIONS=1 treats a Redis error as a miss.
SESSION_KEY puts the view behind login_required, and creates a database session with that key.
"""

import logging
import os
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.wsgi import get_wsgi_application

CACHE_NONE = os.environ.get("CACHE_NONE") == "1"
SESSION_KEY = os.environ.get("SESSION_KEY")
MYSQL_URL = urlsplit(os.environ["MYSQL_URL"])
AUTH_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "django.contrib.sessions"]
AUTH_MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]

logging.disable()  # Django logs every 404 and 500
settings.configure(
    SECRET_KEY=os.urandom(32).hex(),
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    USE_I18N=False,
    INSTALLED_APPS=AUTH_APPS if SESSION_KEY else [],
    MIDDLEWARE=AUTH_MIDDLEWARE if SESSION_KEY else [],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.mysql",
            "HOST": MYSQL_URL.hostname,
            "PORT": MYSQL_URL.port,
            "USER": MYSQL_URL.username,
            "PASSWORD": unquote(MYSQL_URL.password),
            "NAME": MYSQL_URL.path.lstrip("/"),
            "CONN_MAX_AGE": None,
        }
    },
    CACHES={
        "default": {
            "BACKEND": "django_redis.cache.RedisCache",
            "LOCATION": os.environ["REDIS_URL"],
            "OPTIONS": {"IGNORE_EXCEPTIONS": os.environ.get("IGNORE_EXCEPTIONS") == "1"},
        }
    },
)
application = get_wsgi_application()

# These imports need configured settings.
from django.contrib import auth
from django.contrib.auth.decorators import login_required
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection, models
from django.http import Http404, JsonResponse
from django.urls import path


class Item(models.Model):
    id = models.BigIntegerField(primary_key=True)
    version = models.BigIntegerField()
    value = models.TextField()

    class Meta:
        app_label = "corpus"
        db_table = "items"
        managed = False


def load_item(item_id):
    item = Item.objects.filter(pk=item_id).values().first()
    if item is None and not CACHE_NONE:
        raise Http404
    return item


def get_item(request, item_id):
    item = cache.get_or_set(f"item:{item_id}", lambda: load_item(item_id), 3600)
    if item is None:
        raise Http404
    return JsonResponse(item)


def handler404(request, exception):
    return JsonResponse({}, status=404)


def create_session():
    from django.contrib.sessions.backends.db import SessionStore
    from django.contrib.sessions.models import Session

    call_command("migrate", verbosity=0)
    user, _ = auth.get_user_model().objects.get_or_create(username="corpus")
    store = SessionStore()
    data = {
        auth.SESSION_KEY: str(user.pk),
        auth.BACKEND_SESSION_KEY: settings.AUTHENTICATION_BACKENDS[0],
        auth.HASH_SESSION_KEY: user.get_session_auth_hash(),
    }
    Session(SESSION_KEY, store.encode(data), store.get_expiry_date()).save()
    connection.close()  # gunicorn's --preload forks after this


urlpatterns = [path("items/<int:item_id>", login_required(get_item) if SESSION_KEY else get_item)]
if SESSION_KEY:
    create_session()
